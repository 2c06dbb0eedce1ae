"""What `doctor`, `learn`, `eval` and `recall` say where a result would otherwise mislead."""

from pathlib import Path

import pytest
from serving import HEAT, commit
from simulated import AGENT, advised, make_draft, retried, tasks, write

from glow import Workspace

SHAPE = '{"answer": ..., "steps": [{"action": ..., "observation": ...}]}'
STEPS = [{"action": "look()", "observation": "ok"}]
YES = [{"instruction": "Say yes.", "expected": "yes"}]
TRAIN, GATE = tasks(4), tasks(4, start=20)


def warnings(returned, rows=YES, verify=lambda answer, expected: answer == expected):
    checkup = Workspace().doctor(rows, lambda task: returned, verify)
    assert checkup.ok
    return {check.name: check.warning for check in checkup.checks if check.warning}


def learn(glow, *words):
    return glow("learn", write("train.jsonl", TRAIN), "--gate", write("gate.jsonl", GATE), *AGENT, *words)


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (("yes", ["look()"]), "taken as the answer"),
        (("yes", [{"tool": "look()", "result": "ok"}]), "taken as the answer"),
        ((STEPS, "yes"), "taken as the answer"),
        (["yes", STEPS], "taken as the answer"),
        ({"output": "no", "steps": STEPS}, "without `answer`"),
        ({"answer": "yes", "trajectory": STEPS}, "no steps"),
        ("yes", "no steps"),
        (None, "no answer"),
    ],
)
def test_doctor_shows_the_right_shape_for_a_wrong_one(glow, returned, cause):
    found = warnings(returned, [YES[0] | {"expected": "sure"}])["agent"]
    assert cause in found and SHAPE in found


@pytest.mark.parametrize("answer", [["a", ["b"]], [3, 4], {"output": 1, "steps": ["mix"]}])
def test_a_right_answer_may_be_a_list_a_pair_or_an_object(glow, answer):
    rows = [YES[0] | {"expected": answer}]
    assert warnings((answer, STEPS), rows) == {}
    assert list(warnings(answer, rows)) == ["agent"] and "no steps" in warnings(answer, rows)["agent"]


def test_a_pair_may_give_its_steps_as_tools_and_arguments(glow):
    assert warnings(("yes", [{"tool": "look", "arguments": {}}])) == {}


def test_doctor_says_that_a_silent_command_gave_no_answer_and_failed_its_task(glow):
    result = glow("doctor", write("tasks.jsonl", YES), "--agent", "true")
    assert result.code == 0 and "gave no answer" in result.out and "failed the one task" in result.out


def test_doctor_points_to_serving_where_a_library_is_live(glow, tmp_path):
    commit(tmp_path, HEAT)
    assert "`glow serve`" in glow("doctor").out.splitlines()[-1]


def test_learn_names_missing_steps_once(glow):
    Path("mine.py").write_text("def solve(task): return 'done'")
    files = write("train.jsonl", tasks(1)), "--gate", write("gate.jsonl", tasks(1, start=20))
    assert glow("learn", *files, "--agent", "mine:solve", "--max-runs", 3).progress.count("gave no steps") == 1


def test_learn_stops_after_a_round_with_nothing_to_learn_from(glow, agent):
    agent.passes = lambda attempt: False
    result = learn(glow)
    assert "Stopped after round 1 of 3" in result.err and "Round 2" not in result.err
    assert result.out.splitlines()[-2] == "Nothing was learned, so no library is live."


def test_learn_ends_on_what_is_live_and_what_it_gained(glow, agent):
    agent.passes = lambda attempt: advised(attempt) or retried(attempt)
    printed = learn(glow).out
    assert "Round 1: accepted as version 1. It does better than no skills. Luck alone" in printed
    assert "Priors: 3 added" in printed and "changed" not in printed.partition("Round 2")[0]
    assert printed.splitlines()[-2].endswith("version 1 gained +100.0 points over no skills.")


def test_the_result_of_learn_prints_briefly(glow, agent):
    agent.passes = lambda attempt: advised(attempt) or retried(attempt)
    learned = Workspace().learn(TRAIN, "simulated", rounds=2, gate=GATE)
    assert str(learned).startswith("Version 1 is live.") and len(repr(learned)) < 300
    assert learned.rivals == ["no skills", "version 1"]


def test_an_evaluation_without_one_pass_shows_an_answer_beside_the_expected_one(glow, agent):
    agent.passes = lambda attempt: False
    result = glow("eval", write("holdout.jsonl", GATE), *AGENT)
    assert "No run passed in any arm" in result.err and "was 'gave up', and it expects 'done'" in result.err
    assert "--verify" in result.err and "glow serve" not in result.out
    alone = glow("eval", "holdout.jsonl", *AGENT, "--arms", "none").err
    assert "No run passed." in alone and "Warning" not in alone


@pytest.mark.parametrize(
    ("passes", "words", "step"),
    [
        (advised, (), "`glow serve`"),
        (lambda attempt: not advised(attempt), (), "does harm"),
        (lambda attempt: advised(attempt) and attempt.task.id == GATE[0]["id"], (), "may be luck"),
        (lambda attempt: True, (), "no gain"),
        (lambda attempt: True, ("--arms", "none"), "without `--arms none`"),
    ],
)
def test_the_step_after_an_evaluation_fits_its_result(glow, agent, passes, words, step):
    make_draft(glow)
    glow("commit", "--unverified")
    agent.passes = passes
    assert step in glow("eval", write("holdout.jsonl", GATE), *AGENT, *words).out.splitlines()[-1]


def test_an_unread_column_is_first_offered_as_the_expected_answer(glow):
    Path("tasks.csv").write_text("question,answer\nSay yes.,yes\n")
    warning = glow("doctor", "tasks.csv", "--column", "instruction=question").progress
    assert warning.index("expected=NAME") < warning.index("input=NAME")


def test_a_recall_that_serves_nothing_says_why(glow, tmp_path):
    empty = glow("recall", "Heat the egg")
    assert empty.out == "" and str(tmp_path) in empty.err and "GLOW_HOME" in empty.err
    commit(tmp_path, HEAT)
    unfit = glow("recall", "Which planet has the most moons?")
    assert "No prior is near enough" in unfit.err and "why this was served" not in unfit.err


def test_a_prior_that_is_not_followed_says_so_and_wrong_steps_get_the_right_shape(glow, tmp_path):
    commit(tmp_path, HEAT)
    asked = HEAT.members[0].instruction
    assert "is served without next steps" in glow("recall", asked, "--steps", "[]").err
    assert '[{"action":' in glow("recall", asked, "--steps", '["search_faq()"]').err
