"""The files under examples/deploy, as far as they run without Docker, systemd and GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from references import commands

from examples.deploy import gate_skills

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "examples" / "deploy"
JOBS = yaml.safe_load((FOLDER / "gate-skills.yml").read_text())["jobs"]
MARKUP = "@everyone <img src=x> ``` ````\n::error::made up\n$(touch ran)"
GOOD, BAD = "1. `shorten(text)`\n2. `capitalise(text)`", "1. `reverse(text)`"
AGENT = """
import json, sys
given = json.load(sys.stdin)
print(given["task"]["instruction"].split("'")[1][:3].upper() if "shorten" in given["context"] else "unsure")
"""


def write_skill(folder, steps, name="shelf-label"):
    (folder / name).mkdir(parents=True, exist_ok=True)
    front = f"---\nname: {name}\ndescription: Make the {name.replace('-', ' ')} for a word.\n---\n"
    (folder / name / "SKILL.md").write_text(f"{front}{steps}\n")


def outside_code(markdown):
    blocks = [block for block in MarkdownIt().parse(markdown) if block.type != "fence"]
    return " ".join(
        part.content for block in blocks for part in block.children or [block] if part.type != "code_inline"
    )


@pytest.fixture
def base(tmp_path, monkeypatch):
    """A repository with tasks, a simulated agent that needs the step `shorten`, and the script."""
    (folder := tmp_path / "base").mkdir()
    monkeypatch.chdir(folder)
    words = ["harbor", "willow", "copper", "meadow", "lantern", "pebble"]
    tasks = [{"instruction": f"Make the shelf label for '{word}'.", "expected": word[:3].upper()} for word in words]
    Path("gate.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    Path("agent.py").write_text(AGENT)
    Path("glow.toml").write_text("[gate]\ntrials = 1\n")
    Path(".github").mkdir()
    shutil.copy(FOLDER / "gate_skills.py", ".github")
    return folder


def gated(agent=f"{sys.executable} agent.py"):
    code = gate_skills.main(["before", "after", "gate.jsonl", "--agent", agent, "--comment", "comment.md"])
    return code, Path("comment.md").read_text()


def test_the_workflow_accepts_a_mended_skill_by_the_bases_tasks_and_keeps_its_text_inert(base, tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words], cwd=changed, check=True)

    changed = base.rename(tmp_path / "changed")
    write_skill(changed / "skills", BAD)
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Base")
    write_skill(changed / "skills", f"{GOOD}\n\n{MARKUP}")
    (changed / "gate.jsonl").write_text("These are not the tasks to judge by.")
    git("commit", "-qam", "Change")
    env = os.environ | {"SKILLS": "skills", "TASKS": "gate.jsonl", "AGENT": "python agent.py"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    steps = {step.get("name"): step for step in JOBS["gate"]["steps"]}
    for step in (steps["Check out the base"], steps["Gate"]):
        folder = tmp_path / step.get("working-directory", "")
        log = subprocess.check_output(["bash", "-e", "-c", step["run"]], cwd=folder, env=env, text=True).splitlines()
    assert log[0] == f"::stop-commands::{log[-1].strip(':')}"
    comment = (tmp_path / "comment.md").read_text()
    assert "**Accepted**" in comment and "@everyone" in comment
    assert not re.search("@everyone|<img", outside_code(comment))
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(
    ("before", "after", "code", "said"),
    [
        (None, GOOD, 0, "**Accepted**"),
        (GOOD, BAD, 1, "**Rejected**"),
        (GOOD, None, 1, "**Rejected**"),
        (GOOD, GOOD, 0, "No skill changed"),
    ],
    ids=["first", "damaged", "deleted", "same"],
)
def test_the_exit_code_is_the_verdict(base, before, after, code, said):
    for folder, steps in (("before", before), ("after", after)):
        if steps:
            write_skill(base / folder, steps)
    found, comment = gated()
    assert found == code and said in comment


def test_a_broken_agent_fails_the_check_and_is_not_quoted(base):
    write_skill(base / "after", GOOD)
    assert gated("no-such-agent") == (1, "The gate came to no verdict. The log of this check has the cause.\n")


@pytest.mark.parametrize("text", ["`@everyone é`\n" * 9000, "```diff\n" + "+@everyone é\n" * 9000 + "```"], ids=len)
def test_a_long_comment_is_cut_without_letting_text_out_of_code(text):
    comment = gate_skills.shortened(text)
    assert 50_000 < len(comment) < 65_536 and "@everyone" not in outside_code(comment)


def test_no_expression_reaches_a_shell_and_the_agents_job_cannot_write():
    assert not [step for job in JOBS.values() for step in job["steps"] if "${{" in step.get("run", "")]
    assert JOBS["gate"]["permissions"] == {"contents": "read"}


def test_the_image_the_proxy_and_the_replicas_agree_on_ports_and_folders():
    services = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
    image, proxy = (FOLDER / "Dockerfile").read_text(), (FOLDER / "proxy.conf").read_text()
    port = next(parameter.default for parameter in commands()["serve"].params if parameter.name == "port")
    assert f"EXPOSE {port}" in image
    assert set(re.findall(rf"server ([\w-]+):{port} ", proxy)) == set(services) - {"proxy"}
    for name in set(services) - {"proxy"}:
        workspace, state = services[name]["volumes"]
        assert f"GLOW_HOME={workspace['target']} " in image
        assert f"XDG_STATE_HOME={state.removeprefix(f'{name}:')}/" in image
