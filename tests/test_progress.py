"""What a long call says of how far it has come."""

from glow import progress


def test_the_time_left_is_told_only_once_as_many_runs_have_ended_as_are_made_at_a_time(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    display = progress.open_progress(True, at_once=8)
    for now, done in ((0, 0), (30, 1), (60, 8)):  # noqa: B007 - the clock reads it
        display("Gate", done, 16)
    assert capsys.readouterr().err.splitlines() == ["Gate: 1/16 runs", "Gate: 8/16 runs, 0:01:00 left"]
