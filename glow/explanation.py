"""Why a prior says what it says, as data and in sentences. The terminal, pull requests and the dashboard share them."""

from collections.abc import Sequence

from glow.figures import counted, percent, points, saving_sentences
from glow.records import Decision, Record, Revision, Scored, Screened
from glow.records.libraries import BORROWING

PERSON = "person"
_OUTCOMES = {
    "hurt": "It hurt in training.",
    "no gain": "It gained nothing in training.",
    "sent back": "It was sent back untried.",
    "rejected": "Its draft was rejected.",
    "undecided": "Its draft was left undecided.",
}


class Lost(Record):
    edit: str
    diagnosis: str
    outcome: str
    """`hurt`, `no gain` or `sent back` in training; `rejected` or `undecided` at the gate."""
    why: str
    time: str


class Traced(Record):
    """A line, with the version that brought it or took it out."""

    text: str
    version: int
    replaces: str = ""
    diagnosis: str = ""
    training: str = ""
    lost: list[Lost] = []


class Cause(Record):
    """A decision, as it bears on one family."""

    title: str
    version: int | None
    """The version that it made, if any."""
    verdict: str = ""
    time: str = ""
    reason: str = ""
    lift: float | None = None
    ci: tuple[float, float] | None = None
    evidence: str = ""
    scores: list[str] = []


class Explanation(Record):
    """A prior line by line, with the decisions behind it and the edits that lost."""

    family: str
    name: str
    version: int
    lines: list[Traced]
    removed: list[Traced]
    lost: list[Lost]
    """The edits that lost and belong to no line above."""
    decisions: list[Cause]
    """Those that made this text, newest first."""
    others: list[Cause]
    """Refused drafts, rollbacks, purges, and versions that this one does not descend from."""


def evidence(made: Decision) -> str:
    """What was measured. Empty where nothing was."""
    saving = saving_sentences(made.saving, "episode" if made.rule == "trial" else "task") if made.saving else ""
    return sentences(_lift(made), saving)


def _lift(made: Decision) -> str:
    if made.rule == "trial" and made.ci:
        episodes = f", from {counted(made.runs, 'outcome')} of {counted(made.tasks, 'episode')}" if made.runs else ""
        return f"Lift in points in a live trial: {points(made.lift, made.ci)}{episodes}."
    if not made.gate_uses:
        return ""
    basis = f"{counted(made.tasks, 'task')} and {counted(made.runs, 'run')}"
    return f"Lift in points [95%]: {points(made.lift, made.ci)}, from {basis}."


def training(revision: Revision) -> str:
    if revision.writer == PERSON:
        return "Edited by a person."
    return sentences(revision.evidence, revision.writer and f"Writer: {revision.writer}")


def lost(revision: Revision, made: Decision) -> Lost:
    outcome = made.verdict if revision.outcome == "kept" else revision.outcome
    why = sentences(_OUTCOMES[outcome], evidence(made) * (revision.outcome == "kept"), training(revision))
    return Lost(edit=str(revision.edit), diagnosis=revision.edit.diagnosis, outcome=outcome, why=why, time=made.time)


def scores(rounds: Sequence[Scored], screening: Sequence[Screened], family: str) -> list[str]:
    """How the family's texts did on training tasks."""
    honed = [percent(each.score) for each in rounds if each.family == family]
    screened = [f"{each.candidate} ({percent(each.score)})" for each in screening if each.family == family]
    found = [f"Training score by round: {', '.join(honed)}."] if honed else []
    found += [f"Screening chose {screened[0]} over {', '.join(screened[1:])}."] if screened[1:] else []
    return found + (scores([], screening, BORROWING) if family == "base" else [])


def sentences(*parts: str) -> str:
    return " ".join(part if part[-1] in ".!?" else f"{part}." for part in parts if part)
