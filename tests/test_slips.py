"""A newcomer's slips, each of which would otherwise pass in silence."""

from pathlib import Path

from serving import HEAT, commit
from simulated import AGENT, tasks, write

from glow import Workspace


def test_a_workspace_without_a_version_says_that_it_serves_none(glow, monkeypatch, tmp_path):
    commit(tmp_path, HEAT)
    assert "Nothing is committed" not in glow("recall", "").err
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GLOW_HOME", "~/typo")
    assert f"Nothing is committed in {tmp_path / 'typo'}" in glow("recall", "Heat the egg").err


def test_a_library_is_not_taken_for_an_empty_workspace(glow, monkeypatch, tmp_path):
    commit(tmp_path, HEAT)
    monkeypatch.chdir("library")
    assert "The workspace is the folder that holds it" in glow("families").err
    assert not Path(".glow").exists()


def test_doctor_takes_columns_names_the_unread_ones_and_shows_what_was_expected(glow):
    Path("tasks.csv").write_text("Task,Boat,expected\nPrice the berth.,Heron,510\n")
    result = glow("doctor", "tasks.csv", "--column", "instruction=Task", "--agent", "echo 510 pounds")
    assert "Not read from tasks.csv: boat" in result.err
    assert "The task expects '510'" in result.out and result.out.endswith("--column=instruction=Task\n")


def test_learning_without_one_pass_points_to_the_form_of_the_answers(glow, agent):
    agent.passes = lambda attempt: False
    files = write("train.jsonl", tasks(1)), "--gate", write("gate.jsonl", tasks(2, start=20))
    assert "was 'gave up', and it expects 'done'" in glow("learn", *files, *AGENT, "--rounds", 1).err


def test_a_file_name_in_place_of_a_module_is_corrected(glow):
    assert "Write `mine:solve`" in glow("eval", write("tasks.jsonl", tasks(1)), "--agent", "mine.py:solve").err


def test_a_table_that_was_pasted_with_its_fences_has_no_task_for_them(glow):
    Path("tasks.csv").write_text("```csv\ninstruction,expected\nAdd 1 and 2,3\n```\n")
    assert [query.instruction for query in Workspace().queries("tasks.csv")] == ["Add 1 and 2"]
