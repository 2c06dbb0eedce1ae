"""The README's examples, as they stand."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import simulated
import transcripts
from manual import examples, shows
from outside import DATA, ROOT, needs_data
from samples import LOGS

from glow import Workspace

README = (ROOT / "README.md").read_text()
SIMULATED = """
import random


def run_my_agent(prompt):
    context, _, instruction = prompt.rpartition("\\n\\n")
    solved = "issue_refund" in context or random.Random(instruction).random() < 0.3
    tools = ["find_order", "issue_refund"] if solved else ["find_order"]
    return "done" if solved else "gave up", [{"action": f"{tool}()", "observation": "ok"} for tool in tools]
"""


def blocks(title):
    section = README.partition(f"## {title}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)


@pytest.fixture
def shell(glow, tmp_path):
    def run(block):
        for command in re.findall(r"(?:^|&& )glow ([^&#\n]+)", block, re.M):
            result = glow(*(word.replace("~", str(tmp_path)) for word in shlex.split(command)))
            assert result.code == 0, f"{command}: {result.err}"

    return run


@pytest.fixture
def tasks(glow):
    simulated.write("tasks.jsonl", simulated.tasks(30, kinds=["refund"]))
    simulated.write("holdout.jsonl", simulated.tasks(8, start=60, kinds=["refund"]))


@needs_data("alfworld")
def test_the_leading_prior_is_what_the_recorded_runs_give(glow):
    leading = next(examples(README))
    for words in (["ingest", DATA / "alfworld/runs.jsonl"], ["consolidate"], ["commit", "--unverified"]):
        assert glow(*words).code == 0
    assert shows(glow(*shlex.split(leading.code, comments=True)[1:]).out, leading.shown)


def test_ten_lines_of_python_lead_from_tasks_to_a_measured_lift(tasks, capsys):
    _, program = blocks("Your own agent")
    assert len(program.splitlines()) <= 10
    exec(SIMULATED + program, {})
    assert float(capsys.readouterr().out) > 0.5


def test_the_commands_work_on_the_sample_as_typed(glow, shell):
    shell(blocks("Your own agent")[0])
    assert glow("log", "--json").data[-1]["verdict"] == "accepted"


def test_the_repositorys_library_gives_the_next_step_that_is_shown(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "library", tmp_path / "library")
    monkeypatch.chdir(tmp_path)
    (program,) = blocks("Serving")
    exec(program, {})
    assert capsys.readouterr().out.endswith(f"</skills>\n{program.rpartition('# ')[2]}")
    counting = Workspace().recall("How many units of the item rope are in stock in total?")
    assert counting.verified and "find_item(name='rope')" in counting.context


def test_logs_reach_the_agent_in_three_commands(shell, monkeypatch):
    transcripts.write(".claude/projects/one/s1.jsonl", transcripts.lines(*LOGS["claude-code"]))
    transcripts.write(".codex/sessions/one.jsonl", transcripts.lines(*LOGS["codex"]))
    Path("my-skills").mkdir()
    monkeypatch.chdir("my-skills")
    (commands,) = blocks("Your own logs and skills")
    shell(commands.replace("review --install", "review --install --keep-rest"))  # No terminal is here to press keys at.
    assert "glow hook" in Path(".claude/settings.local.json").read_text()
    assert "ls" in Workspace().recall("List the files.").context
