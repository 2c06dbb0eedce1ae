"""`glow eval`, with a simulated agent."""

import re
import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest
from simulated import AGENT, advised, kind, make_draft, retried, tasks, write

from glow import Workspace

HOLDOUT, GATE = tasks(3, start=60), tasks(5, start=20)


@pytest.fixture
def evaluate(glow, agent):
    """Measures version 1, which has priors for two of the three kinds of task."""
    make_draft(glow, ["refund", "server"])
    assert glow("gate", write("gate.jsonl", GATE), *AGENT, "--json").data["version"] == 1
    agent.taken()
    return lambda *words, rows=HOLDOUT: glow("eval", write("holdout.jsonl", rows), *AGENT, "--json", *words)


def ids(name):
    return [task["id"] for task in HOLDOUT if task["id"].startswith(name)]


def test_the_agent_alone_is_reported_without_a_word_of_priors(glow, agent):
    result = glow("eval", write("holdout.jsonl", HOLDOUT), *AGENT, "--arms", "none", "--show", "all")
    assert "\nnone " in result.out and not re.search("prior|abstained", result.out + result.err)


def test_the_default_pair_says_what_was_fixed_and_broken_and_in_which_family(evaluate, agent):
    agent.passes = lambda attempt: advised(attempt) != (kind(attempt) != "refund")
    result = evaluate().data
    none, prior = result["arms"].values()
    assert (none["n"], none["hard"], none["lift"], none["context_tokens"]) == (9, pytest.approx(2 / 3), 0, 0)
    assert (prior["fixed"], prior["broken"], prior["lift"]) == (ids("refund"), ids("server"), 0)
    assert prior["ci"][0] < 0 < prior["ci"][1]
    assert prior["context_tokens"] > 20
    assert result["abstained"] == pytest.approx(1 / 3)
    assert {family["name"]: family["hard"] for family in result["families"]} == {
        "refund": {"none": 0, "prior": 1},
        "server": {"none": 1, "prior": 0},
        "(base prior alone)": {"none": 1, "prior": 1},
    }
    assert result["tasks"][0] == {
        "id": HOLDOUT[0]["id"],
        "instruction": HOLDOUT[0]["instruction"],
        "family": "refund",
        "hard": {"none": 0, "prior": 1},
        "runs": ANY,
        "against": None,
    }


def test_soft_scores_count_partial_credit(evaluate):
    Path("verify.sh").write_text("""grep -q '"answer": "done"' && s=1 || s=0.4; echo "{\\"score\\": $s}" """)
    prior = evaluate("--verify", "sh verify.sh").data["arms"]["prior"]
    assert [prior[name] for name in ("hard", "soft", "lift", "soft_lift")] == pytest.approx([2 / 3, 0.8, 2 / 3, 0.4])


def test_every_arm_serves_what_its_name_says(evaluate, agent):
    agent.passes = lambda attempt: advised(attempt) or (retried(attempt) and kind(attempt) == "recipe")
    result = evaluate("--arms", "all").data
    thirds = {"none": 0, "prior": 2, "prior+local": 3, "local": 1, "base": 0, "merged": 2, "flat": 2, "unfollowed": 2}
    assert {name: round(arm["hard"] * 3) for name, arm in result["arms"].items()} == thirds
    assert result["prior_over"]["local"]["lift"] == pytest.approx(1 / 3)
    served = {attempt.context for attempt in agent.taken() if attempt.task.id == HOLDOUT[0]["id"]}
    assert [context for context in served if "issue_refund" in context and "reboot_host" in context]


def test_the_flat_pool_serves_the_nearest_solved_tasks_with_their_values(evaluate, agent):
    assert list(evaluate("--arms", "flat", rows=HOLDOUT[:1]).data["arms"]) == ["none", "flat"]
    context = max(attempt.context for attempt in agent.taken())
    assert sum(task["instruction"] in context for task in tasks(4, kinds=["refund"])) == context.count("Example") == 3


def test_trials_are_averaged_within_each_task(evaluate, agent):
    agent.passes = lambda attempt: advised(attempt) and attempt.trial == 0
    prior = evaluate("--trials", 4).data["arms"]["prior"]
    assert (prior["n"], prior["hard"]) == (9, pytest.approx(2 / 3 / 4))
    assert len(agent.taken()) == (9 + 6) * 4  # Three tasks are served nothing, and share the run without skills.


def test_a_draft_and_any_two_versions_can_be_measured(glow, evaluate):
    make_draft(glow, ["recipe"])
    assert evaluate("--draft").data["arms"]["prior"]["hard"] == 1
    assert evaluate().data["arms"]["prior"]["hard"] == pytest.approx(2 / 3)
    glow("commit", "--unverified")
    result = evaluate("--version", 1, "--version", 2).data
    assert (result["library"], list(result["arms"])) == ("version 2", ["none", "prior", "version 1"])
    assert result["prior_over"]["version 1"]["lift"] == pytest.approx(1 / 3)
    assert evaluate("--version", 2, "--version", 1).data["prior_over"]["version 2"]["lift"] == pytest.approx(-1 / 3)


def test_an_evaluation_changes_nothing_and_is_paid_for_once_under_a_named_version(glow, evaluate, agent):
    def state():
        files = {path: path.read_bytes() for path in Path("library").rglob("*") if path.is_file()}
        return files, glow("runs", "--json").out

    before, first = state(), evaluate("--arms", "all", "--agent-version", 1).data
    agent.taken()
    reused = first | {"new_runs": 0, "reused_runs": first["new_runs"], "usage": dict.fromkeys(first["usage"], 0)}
    assert evaluate("--arms", "all", "--agent-version", 1).data == reused
    assert (state(), agent.taken()) == (before, [])


@pytest.mark.parametrize("seen", [tasks(4, kinds=["refund"]), GATE], ids=["trained", "gated"])
def test_tasks_that_the_library_has_seen_are_left_out_even_in_a_clone(evaluate, monkeypatch, seen):
    shutil.copytree("library", "clone/library")
    monkeypatch.setenv("GLOW_HOME", "clone")
    disguised = [task | {"id": "other", "instruction": f" {task['instruction'].upper()}"} for task in seen]
    refused = evaluate(rows=disguised)
    assert refused.code == 1
    assert "give hold-out tasks" in refused.err
    result = evaluate(rows=HOLDOUT + disguised).data
    assert (result["left_out"], result["arms"]["prior"]["n"]) == (len(seen), 9)


def test_a_clone_without_runs_says_why_it_has_no_flat_pool(evaluate, agent):
    shutil.rmtree(".glow")
    refused = evaluate("--arms", "flat")
    assert (refused.code, agent.taken()) == (1, [])
    assert "solved runs" in refused.err


def test_a_missed_min_lift_exits_with_3_and_still_reports(evaluate):
    assert evaluate("--min-lift", 2 / 3).code == 0
    missed = evaluate("--min-lift", 0.7, "--arms", "base", "--report", "report.html")
    assert missed.code == 3
    assert '"arms"' in missed.out and Path("report.html").exists()


def test_a_threshold_on_the_intervals_lower_end_is_stricter_than_one_on_the_lift(evaluate):
    low = evaluate().data["arms"]["prior"]["ci"][0]
    assert 0 < low < 0.5
    assert evaluate("--min-lift", 0.5, "--min-ci-low", low).code == 0
    missed = evaluate("--min-lift", 0.5, "--min-ci-low", 0.5, "--arms", "base")
    assert missed.code == 3 and f"starts at {low:.3f}" in missed.err
    lucky = Workspace().evaluate(HOLDOUT[:2], "simulated")
    assert lucky.shortfall(min_lift=1) is None and "--min-ci-low 0" in lucky.shortfall(min_ci_low=0)


def test_an_error_on_one_arm_takes_the_task_from_all_and_passes_no_min_lift(evaluate, agent):
    agent.breaks = lambda attempt: attempt.task.id == HOLDOUT[0]["id"] and not attempt.context
    result = evaluate().data
    assert (result["errors"], [arm["n"] for arm in result["arms"].values()]) == (1, [8, 8])
    assert evaluate("--min-lift", 0).code == evaluate("--min-ci-low", -1).code == 1
    agent.breaks = lambda attempt: advised(attempt)
    assert "6 of 9 tasks end in errors" in evaluate("--fresh").err


def test_a_dry_run_counts_the_runs_and_a_budget_keeps_them(evaluate, agent):
    assert (evaluate("--dry-run").data["runs"], agent.taken()) == (15, [])
    stopped = evaluate("--max-runs", 5)
    assert stopped.code == 1
    assert stopped.err.endswith("The same command goes on from what was paid for.")
    assert evaluate("--dry-run").data["runs"] == 10


def test_the_report_loads_nothing_and_shows_users_text_as_text(evaluate):
    marked = {"id": "<b>id</b>", "instruction": f"{HOLDOUT[0]['instruction']} <script>{{{{ 7 }}}}", "expected": "done"}
    assert evaluate("--report", "report.html", "--arms", "all", rows=[marked, *HOLDOUT]).code == 0
    page = Path("report.html").read_text()
    assert "&lt;b&gt;id&lt;/b&gt;" in page and "&lt;script&gt;{{ 7 }}" in page
    assert not re.search(r"<script|<b>id|src=|https?:|@import", page)
    assert "<svg" in page and "+70.0" in page


@pytest.mark.parametrize("path", ["nowhere/report.html", "."])
def test_a_report_that_cannot_be_written_is_refused_before_anything_is_spent(evaluate, agent, path):
    refused = evaluate("--report", path)
    assert (refused.code, agent.taken()) == (1, [])
    assert "Cannot write" in refused.err
