"""`glow learn`, with a simulated agent."""

import json

import pytest
from simulated import AGENT, advised, kind, retried, tasks, write

TRAIN, GATE = tasks(4), tasks(4, start=20)


@pytest.fixture
def learn(glow, agent):
    """The agent solves a task when it has the prior, or on its second attempt."""
    agent.passes = lambda attempt: advised(attempt) or retried(attempt)

    def run(*words, gate=GATE):
        named = ("--gate", write("gate.jsonl", gate))
        return glow("learn", write("train.jsonl", TRAIN), *named, *AGENT, "--json", *words)

    return run


def stored_ids(glow):
    return {json.loads(line)["task_id"] for line in glow("runs", "--json").out.splitlines()}


def test_an_agent_learns_from_its_own_attempts_and_does_better_on_unseen_tasks(glow, learn):
    result = learn().data
    assert [each["verdict"] for each in result["decisions"]] == ["accepted", "rejected", "rejected"]
    assert result["version"] == 1
    assert glow("log", "--json").data == result["decisions"][::-1]
    assert glow("eval", write("holdout.jsonl", tasks(3, start=60)), *AGENT, "--json").data["arms"]["prior"]["lift"] == 1
    assert stored_ids(glow) == {task["id"] for task in TRAIN}


def test_priors_that_harm_the_agent_are_never_live(glow, learn, agent):
    agent.passes = lambda attempt: not advised(attempt)
    result = learn().data
    assert result["version"] == 0
    assert {each["verdict"] for each in result["decisions"]} == {"rejected"}


def test_an_agent_that_solves_nothing_is_told_so(learn, agent):
    agent.passes = lambda attempt: False
    result = learn("--rounds", 1)
    assert "Solved 0 of 12" in result.err
    assert (result.data["version"], result.data["decisions"][0]["reason"]) == (0, "It has no priors.")


def test_within_an_episode_the_prior_is_frozen_and_the_local_skill_is_added(learn, agent):
    learn("--rounds", 1)
    agent.passes, _ = lambda attempt: False, agent.taken()
    learn("--rounds", 1)
    first, second, third = [attempt for attempt in agent.taken() if attempt.task.id == TRAIN[0]["id"]][:3]
    assert advised(first) and not retried(first)
    assert all(
        retried(each) and each.context.startswith(first.context.removesuffix("\n</skills>")) for each in (second, third)
    )


def test_one_error_budget_covers_every_round(learn, agent):
    # A new kind is first solved in each round, so each round has a new draft to judge. None helps.
    solved_from = {"refund": 0, "server": 3, "recipe": 6}
    trained = {task["id"] for task in TRAIN}
    agent.passes = lambda attempt: attempt.task.id in trained and attempt.trial >= solved_from[kind(attempt)]
    assert [each["level"] for each in learn().data["decisions"]] == pytest.approx([0.05 / 3] * 3)


def test_a_round_that_tests_nothing_leaves_its_share_to_the_later_ones(learn, agent):
    # The first round solves what the live library already covers, so it has nothing new to test.
    agent.passes = lambda attempt: kind(attempt) == "refund" and (advised(attempt) or retried(attempt))
    assert learn("--rounds", 2, gate=tasks(7, start=40)).data["version"] == 1
    agent.passes = lambda attempt: advised(attempt) or attempt.trial in (3, 6)
    levels = [each["level"] for each in learn().data["decisions"]]
    assert levels[:2] == [None, pytest.approx(0.025)]


def test_a_stopped_learn_goes_on_with_its_error_budget_and_repeats_few_runs(glow, learn, agent):
    trained = {task["id"] for task in TRAIN}
    solved_from = {"refund": 0, "server": 3, "recipe": 3}
    agent.passes = lambda attempt: attempt.task.id in trained and attempt.trial >= solved_from[kind(attempt)]
    results = [learn("--rounds", 2, "--max-runs", 30)]
    while results[-1].code and len(results) < 20:
        assert "budget of 30 runs" in results[-1].err and "same command" in results[-1].err
        results.append(learn("--rounds", 2, "--max-runs", 30, gate=GATE[:: (-1) ** len(results)]))
    assert len(results) > 2
    assert [each["level"] for each in results[-1].data["decisions"]] == [0.025, 0.025]
    assert len(glow("log", "--json").data) == 2
    repeated = len(agent.taken()) - results[-1].data["new_runs"] - results[-1].data["reused_runs"]
    assert 0 <= repeated <= 2 * len(results)


def test_learning_again_with_a_named_version_buys_no_new_roll(learn, agent):
    trained = {task["id"] for task in TRAIN}
    agent.passes = lambda attempt: attempt.task.id in trained
    assert learn("--rounds", 1, "--agent-version", 1).data["version"] == 0
    agent.passes = lambda attempt: attempt.task.id in trained or advised(attempt)
    assert learn("--rounds", 1, "--agent-version", 1).data["version"] == 0


def test_about_a_third_is_set_aside_whatever_the_order_and_ids_and_never_trained_on(glow, agent):
    agent.passes, rows = lambda attempt: advised(attempt) or retried(attempt), tasks(14)
    result = glow("learn", write("all.jsonl", rows), *AGENT, "--rounds", 1, "--json")
    aside = result.data["decisions"][0]["tasks"]
    assert 9 <= aside <= 19
    assert f"Set aside {aside} of 42" in result.err
    trained = stored_ids(glow)
    assert len(trained) == 42 - aside
    renamed = [row | {"id": row["id"].upper()} for row in reversed(rows)]
    glow("learn", write("all.jsonl", renamed), *AGENT, "--rounds", 1, "--fresh")
    assert {name.lower() for name in stored_ids(glow)} == trained


def test_too_few_gate_tasks_are_announced_before_anything_is_spent(learn, agent):
    stopped = learn("--max-runs", 0, gate=GATE[:5])
    assert "even a win on each could not be accepted" in stopped.progress
    assert "at least 6 tasks" in stopped.progress
    assert "could not be accepted" not in learn("--max-runs", 0, gate=GATE[:6]).progress
    assert not agent.taken()


def test_a_task_in_both_files_only_gates(glow, learn):
    result = learn("--rounds", 1, gate=[*GATE, TRAIN[0]])
    assert f"Left out 1 training task that --gate names too: {TRAIN[0]['id']}" in result.err
    assert TRAIN[0]["id"] not in stored_ids(glow)


def test_gating_on_the_training_file_is_refused_before_anything_is_spent(learn, agent):
    refused = learn(gate=TRAIN)
    assert (refused.code, agent.taken()) == (1, [])
    assert "none to learn from" in refused.err


def test_the_papers_method_trains_and_gates_on_every_task(glow, agent):
    agent.passes = lambda attempt: advised(attempt) or retried(attempt)
    result = glow("learn", write("all.jsonl", TRAIN), *AGENT, "--rounds", 2, "--preset", "paper", "--json").data
    first = result["decisions"][0]
    assert (first["verdict"], first["rule"], first["tasks"]) == ("accepted", "tolerance", 12)
    assert len(stored_ids(glow)) == 12


def test_a_dry_run_brackets_what_learn_then_spends(glow, learn, agent):
    estimate = learn("--dry-run").data
    assert (agent.taken(), stored_ids(glow)) == ([], set())
    learn()
    assert estimate["least_runs"] <= len(agent.taken()) <= estimate["runs"]


def test_extra_attempts_go_only_where_no_task_nearby_has_passed(learn, agent, monkeypatch):
    monkeypatch.setenv("GLOW_LEARN__ATTEMPTS", "1")
    monkeypatch.setenv("GLOW_LEARN__EXTRA_ATTEMPTS", "1")
    agent.passes = lambda attempt: kind(attempt) != "recipe" and attempt.task.id != TRAIN[0]["id"]
    learn("--rounds", 1)
    assert {kind(attempt) for attempt in agent.taken() if retried(attempt)} == {"recipe"}
