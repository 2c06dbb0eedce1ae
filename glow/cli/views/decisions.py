"""A decision, for every command that makes or lists one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import shorten

from glow.cli.output import data, say
from glow.explanation import evidence
from glow.figures import counted, points, provenance, saving_sentences
from glow.records import Decision

_REVISIONS, _REVISION_LENGTH = 4, 110
_MEASURE = "`glow eval HOLDOUT --agent A` measures it on unseen tasks, and `glow recall TEXT` serves it."
_NEXT = {
    "accepted": _MEASURE,
    "unverified": _MEASURE,
    "rollback": "`glow log` shows the history.",
    "purge": "`glow log` shows the history.",
    "rejected": "`glow diff` shows the draft. More or better runs make a new one.",
    "undecided": "`glow gate TASKS --agent A` with more gate tasks. It leaves out training tasks. The draft is kept.",
}
_AFTER_TRIAL = {
    "accepted": "`glow diff` shows what changed. Copy library/ to any replicas.",
    "rejected": "`glow hone TASKS --agent A`, or more runs, make a new draft. Copy library/ to any replicas.",
    "undecided": "`glow gate TASKS --agent A` can judge the draft. Copy library/ to any replicas.",
}


def decision(made: Decision, json: bool, instead: str = "") -> None:
    """`instead` is what to do after a rejection that leaves no draft."""
    if json:
        return data(made)
    say("\n".join([f"{made.verdict.capitalize()}. {made.reason}", *_evidence(made)]))
    step = instead if instead and made.verdict == "rejected" else next_step(made)
    say(f"Version {made.version} is live.\nNext: {step}")


def decisions(made: Sequence[Decision]) -> None:
    for each in made:
        say(f"{each.time[:16].replace('T', ' ')} UTC  {each.verdict}, version {each.version} live")
        say("".join(f"  {line}\n" for line in (each.reason, *_evidence(each), *_revisions(each))))


def learning_round(number: int, made: Decision, rival: str) -> None:
    """Without a count of runs, since rounds share them. `rival` is what the draft was compared with."""
    lift = f"Lift over {rival} in points [95%]: {points(made.lift, made.ci)}, on {counted(made.tasks, 'gate task')}."
    lines = [lift] * bool(made.gate_uses) + ([saving_sentences(made.saving)] if made.saving else [])
    verdict = f"accepted as version {made.version}" if made.verdict == "accepted" else made.verdict
    say("\n  ".join([f"Round {number}: {verdict}. {made.reason}", *lines, *_changes(made), *_revisions(made)]) + "\n")


def trial_ending(made: Decision) -> str:
    lift = f"Lift in points [95%]: {points(made.lift, made.ci)}. " if made.ci else ""
    saving = f"{saving_sentences(made.saving, 'episode')}\n" if made.saving else ""
    return (
        f"{made.verdict.capitalize()}. {made.reason}\n{saving}"
        f"{lift}Feedback came for {made.runs:,} of {counted(made.tasks, 'episode')}.\n"
        f"It left version {made.version} live.\nNext: {_AFTER_TRIAL[made.verdict]}"
    )


def next_step(made: Decision) -> str:
    if made.verdict == "rejected" and not made.changes:
        return "`glow runs` shows what there was to learn from. New passing runs make a new draft."
    step = _NEXT[made.verdict]
    return step.replace("--agent A", f"--agent A --by {made.saving.by}") if made.saving else step


def _evidence(made: Decision) -> Iterator[str]:
    if measured := evidence(made):
        yield measured
    if made.agent:
        yield provenance(made)
    if made.gate_uses and made.runs != made.new_runs + made.reused_runs:
        yield "The lift counts the gate's runs, any from earlier rounds too. The new runs include any for screening."
    yield from _changes(made)


def _changes(made: Decision) -> Iterator[str]:
    """`base` counts as changed even where there was none, so it is named apart."""
    counts = {kind: sum(name != "base" for name in names) for kind, names in made.changes.items()}
    parts = [f"{count} {kind}" for kind, count in counts.items() if count]
    if "base" in made.changes.get("changed", ()):
        parts.append(f"{'and ' if parts else ''}a change to `base`, which all tasks share")
    if parts:
        whose = "The draft's priors" if made.verdict in ("rejected", "undecided") else "Priors"
        yield f"{whose}: {', '.join(parts)}."


def _revisions(made: Decision) -> Iterator[str]:
    for each in sorted(made.revisions, key=lambda each: each.outcome != "kept")[:_REVISIONS]:
        label = "Edit" if each.outcome == "kept" else f"Edit that lost ({each.outcome})"
        yield shorten(f"{label}: {each.edit}", _REVISION_LENGTH, placeholder=" ...")
    if (hidden := len(made.revisions) - _REVISIONS) > 0:
        yield f"`glow why FAMILY` shows {counted(hidden, 'more edit')}."
