"""What every command owes its user, and the commands for set-up and history."""

import json
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from simulated import AGENT, make_draft, tasks, write

from glow.config import Settings, load_settings

RUN = " ".join(AGENT)
READERS = ["runs", "families", "log", "show", "show base", "diff"]


def real_glow(*words):
    """In a process of its own, for what only `main` does."""
    command = [sys.executable, "-c", "from glow.cli import main; main()", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def last_line(result):
    assert result.code == 0, result.err
    return result.out.splitlines()[-1]


@pytest.fixture
def history(glow):
    """Version 1 has `refund`, and version 2 adds `server`."""
    for name in ("refund", "server"):
        make_draft(glow, [name])
        glow("commit", "--unverified")


@pytest.mark.parametrize(
    "command",
    [
        *(*READERS, "init", "doctor", "consolidate", "rollback 0", "ingest runs.jsonl"),
        *(f"eval tasks.jsonl {RUN}", f"learn tasks.jsonl {RUN} --rounds 1", f"learn tasks.jsonl {RUN} --dry-run"),
    ],
)
def test_a_command_works_in_an_empty_workspace_for_people_and_for_programs(glow, agent, monkeypatch, command):
    write("tasks.jsonl", tasks(4))
    write("runs.jsonl", [{"instruction": "Say hi.", "answer": "hi"}])
    monkeypatch.setenv("GLOW_HOME", "people/new")
    assert last_line(glow(*command.split())).startswith("Next: ")
    monkeypatch.setenv("GLOW_HOME", "programs/new")
    result = glow(*command.split(), "--json")
    assert result.code == 0
    assert [type(json.loads(line)) for line in result.out.splitlines()] in (
        [[]] if command == "runs" else [[dict], [list]]
    )


@pytest.mark.parametrize(
    "command", [f"gate tasks.jsonl {RUN}", "commit --unverified", f"eval tasks.jsonl {RUN} --draft"]
)
def test_a_command_that_needs_a_draft_says_how_to_make_one(glow, agent, command):
    write("tasks.jsonl", tasks(1))
    result = glow(*command.split(), "--json")
    assert (result.code, result.out) == (1, "")
    assert "glow consolidate" in result.err


def test_every_result_on_the_way_ends_with_the_next_thing_to_do(glow, agent):
    make_draft(glow)
    for name, rows in {"few": tasks(1, start=20), "gate": tasks(4, start=20), "holdout": tasks(1, start=60)}.items():
        write(f"{name}.jsonl", rows)
    commands = [
        *(*READERS, "show refund", "show --draft", f"gate few.jsonl {RUN}", f"gate gate.jsonl {RUN} --dry-run"),
        *(f"gate gate.jsonl {RUN}", f"eval holdout.jsonl {RUN} --arms all", *READERS, "consolidate"),
        *(f"gate gate.jsonl {RUN}", "commit --unverified", "rollback 1"),
    ]
    assert [command for command in commands if not last_line(glow(*command.split())).startswith("Next: ")] == []


def test_the_commands_that_init_suggests_learn_a_library_that_helps(glow, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    words = shlex.split(last_line(glow("init")).removeprefix("Next: glow "))
    suggested = last_line(glow(*words))
    assert glow("log", "--json").data[0]["verdict"] == "accepted"
    assert "glow eval" in suggested
    assert glow("eval", "holdout.jsonl", "--agent", "agent:solve", "--json").data["arms"]["prior"]["ci"][0] > 0


def test_init_keeps_what_is_there_and_its_settings_are_the_defaults(glow, tmp_path):
    Path("agent.py").write_text("mine")
    assert glow("init", "--json").data["kept"] == ["agent.py"]
    assert Path("agent.py").read_text() == "mine"
    Path("glow.toml").write_text(re.sub(r"^# (\w+ = )", r"\1", Path("glow.toml").read_text(), flags=re.M))
    assert "\nalpha = 0.05" in Path("glow.toml").read_text()
    assert load_settings(tmp_path) == Settings()


def test_doctor_tries_each_part_once(glow, agent):
    result = glow("doctor", write("tasks.jsonl", tasks(2)), *AGENT, "--json").data
    statuses = {check["name"]: check["status"] for check in result["checks"]}
    assert statuses == {"library": "ok", "embedder": "ok", "model": "skipped", "agent": "ok", "verifier": "ok"}
    assert len(agent.taken()) == 1


@pytest.mark.parametrize(
    ("words", "part", "cause"),
    [
        (["--agent", "no-such-program"], "agent", "no-such-program"),
        (["--agent", "sh -c 'echo out of credit >&2; exit 4'"], "agent", "out of credit"),
        (["--agent", "echo hi", "--verify", "sh -c no-such-checker"], "verifier", "no-such-checker"),
        (["--agent", "echo hi"], "verifier", "no `expected`"),
    ],
)
def test_doctor_names_the_part_to_mend_and_the_cause(glow, words, part, cause):
    result = glow("doctor", write("tasks.jsonl", [{"instruction": "Say hi."}]), *words, "--json")
    assert (result.code, json.loads(result.out)["ok"]) == (1, False)
    assert f"Mend the {part}" in result.err and cause in result.err


def test_an_unreachable_model_is_named_and_leaves_the_library_as_it_was(glow, monkeypatch):
    make_draft(glow, ["refund"])
    before = glow("show", "--draft", "--json").data
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        for name, value in {"GLOW_MODEL": "any", "OPENAI_BASE_URL": url, "GLOW_RUN__RETRIES": "0"}.items():
            monkeypatch.setenv(name, value)
        results = [glow("doctor"), glow("consolidate"), glow("eval", write("t.jsonl", tasks(1)), "--agent", "chat")]
    assert [(result.code, url in result.err, "\n" in result.err) for result in results] == [(1, True, False)] * 3
    assert glow("show", "--draft", "--json").data == before
    assert not Path("library/HEAD").exists()


def test_a_budget_stops_the_writers_model_before_it_is_called(glow, monkeypatch):
    make_draft(glow, ["refund"])
    monkeypatch.setenv("GLOW_MODEL", f"command:touch {Path('called').absolute()}")
    stopped = glow("consolidate", "--max-tokens", 0)
    assert (stopped.code, Path("called").exists()) == (1, False)
    assert "budget of 0 tokens" in stopped.err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "tasks.jsonl"),
        ({"tasks.jsonl": ""}, "no tasks"),
        ({"tasks.jsonl": '{"instruction": "a", "expected": 1}\n{"instruction": \n'}, "line 2"),
        ({"tasks.jsonl": '{"instruction": "a", "expected": 1}\n\n{"expected": 1}\n'}, "line 3"),
        ({"tasks.jsonl": '{"id": "a\\u001b[2J", "instruction": "a"}'}, "--verify"),
        ({"glow.toml": "[gate]\nalpha = 2"}, "gate.alpha"),
        ({"glow.toml": "[gate"}, "glow.toml"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(tmp_path, monkeypatch, files, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        Path(name).write_text(text)
    result = real_glow("learn", "tasks.jsonl", "--agent", "echo hi", "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(r"Error: [^\n\x1b]*\.\n", result.stderr)
    assert cause in result.stderr
    assert not Path("library").exists()


@pytest.mark.parametrize(
    "command",
    [
        "commit",
        "learn t",
        "learn t --agent a --rounds 0",
        "eval t --agent a --arms best",
        "diff 0 0 0",
        "families x.png",
    ],
)
def test_wrong_usage_exits_with_2(glow, command):
    assert glow(*command.split()).code == 2


def test_a_terminal_gets_a_bar_with_runs_time_left_and_tokens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    Path("agent.sh").write_text("""echo '{"answer": "done", "usage": {"input_tokens": 7}}'""")
    result = real_glow("eval", write("tasks.jsonl", tasks(1)), "--agent", "sh agent.sh", "--workers", "1", "--json")
    assert re.search(r"2/3 runs, 14 tokens spent, \d:\d\d:\d\d left", result.stderr)
    assert json.loads(result.stdout)["arms"]["none"]["hard"] == 1


def test_help_loads_no_heavy_library():
    script = "import sys\nfrom glow.cli.app import app\napp(['--help'], standalone_mode=False)\nprint(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "rollback" in printed
    assert not {"numpy", "pydantic", "rich", "torch", "fastapi"} & set(printed.splitlines()[-1].split())


def test_a_commit_without_its_flag_blames_no_value(glow):
    result = glow("commit")
    assert result.code == 2 and "Error: The gate commits" in result.err


def test_an_unverified_commit_says_so_for_ever(glow, history):
    assert glow("recall", tasks(1)[0]["instruction"], "--json").data["verified"] is False
    glow("rollback", 1)
    assert glow("show").out.startswith("Version 1, unverified")


def test_rollback_serves_the_old_version_and_loses_nothing(glow, history):
    restart = tasks(1, kinds=["server"])[0]["instruction"]
    assert glow("rollback", 1, "--json").data["version"] == 1
    assert glow("recall", restart, "--json").data["name"] is None
    glow("rollback", glow("show", 2, "--json").data["hash"][:8])
    assert glow("recall", restart, "--json").data["name"] == "server"
    log = [(each["verdict"], each["version"]) for each in glow("log", "--json").data]
    assert log == [("rollback", 2), ("rollback", 1), ("unverified", 2), ("unverified", 1)]


def test_diff_compares_two_versions_a_version_with_its_parent_and_the_draft_with_the_live_one(glow, history):
    assert glow("diff", 2, 0, "--json").data["removed"] == ["refund", "server"]
    assert glow("diff", 1, "--json").data["added"] == ["refund"]
    assert re.search(r"^\+.*reboot_host", glow("diff").out, re.M)
    make_draft(glow, ["recipe"])
    assert glow("diff", "--json").data["added"] == ["recipe"]


def test_show_prints_a_prior_by_name_or_id_with_its_slots_open(glow, history):
    recall = glow("recall", tasks(1)[0]["instruction"], "--json").data
    unfilled = recall["priors"][0]["text"].replace(recall["values"]["name"], "<name>")
    assert "<name>" in unfilled and unfilled in glow("show", "refund").out
    assert glow("show", recall["family"], "--json").data["name"] == "refund"
    assert glow("show", "base", "--json").data["text"] == recall["base"]


@pytest.mark.parametrize("command", ["show 9", "show nothing", "diff 1 9", "rollback 9"])
def test_an_unknown_version_or_family_points_to_the_list(glow, history, command):
    result = glow(*command.split())
    assert result.code == 1
    assert "glow log" in result.err
    assert glow("show", "--json").data["version"] == 2


def test_users_text_reaches_the_terminal_as_text(glow):
    glow("ingest", write("runs.jsonl", [{"instruction": "[/bold] :smile: \x1b[2J done", "task_id": "[red]"}]))
    assert re.search(r"\[red\] .* \[/bold\] :smile: \\u001b\[2J done", glow("runs").out)
