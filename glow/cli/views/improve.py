"""What the commands that mend priors print."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from glow.cli.output import data, say, table
from glow.cli.views.decisions import decision, trial_ending
from glow.explanation import evidence
from glow.figures import percent, points, provenance, saving_sentences

if TYPE_CHECKING:
    from glow import Edited, Honed, LiveTrialStatus, Proposed

_NO_TRIAL = "No trial is running.\nNext: `glow trial start` serves the draft to a share of episodes."
_JUDGE = "Next: `glow diff` shows the draft, and `glow gate TASKS --agent A` or a `glow trial` judges it."


def honed(result: Honed, meta: bool, json: bool) -> None:
    if json:
        return data(result)
    say(f"In all. {provenance(result)}")
    waits = "`glow gate TASKS --agent A` judges the draft. These runs used it, and it is not live yet."
    if not result.decisions:
        measure = "`glow eval HOLDOUT --agent A` measures the library on unseen tasks."
        return say(f"{result.reason}\nNext: {waits if result.draft_waits else measure}")
    (made,) = result.decisions
    for each in made.revisions:
        say(f"{each.outcome.capitalize()}: {each.edit}. {each.evidence}")
    if meta and made.verdict == "undecided":
        again = "the same command with more --gate tasks. No draft is kept."
        return say(f"Undecided. {made.reason}\n{evidence(made)}\nNext: {again}")
    tried = f"`glow why {'meta-skill' if meta else 'FAMILY'}` shows what was tried."
    decision(made, json=False, instead=waits if result.draft_waits else tried)


def written_out(result: Edited, to: Path, json: bool) -> None:
    data(result) if json else say(f"Wrote {to}.\nNext: edit it, then `glow edit {result.name} --from {to}`.")


def edited(result: Edited, json: bool) -> None:
    if json:
        return data(result)
    if not result.changed:
        return say(f"The text of {result.name} is unchanged, and so is the draft.\nNext: `glow why {result.name}`.")
    say("\n".join([f"The draft has your text of {result.name}.", *(f"  {each}" for each in result.edits)]))
    if not result.edits:
        say("No line has other words, so `glow consolidate` may write this text anew.")
    say("Next: `glow gate TASKS --agent A` judges it, and `glow diff --markdown` describes it for a pull request.")


def pins(names: Sequence[str], json: bool) -> None:
    if json:
        return data({"pinned": names})
    say(f"Pinned: {', '.join(names)}." if names else "No prior is pinned.")
    say("Next: `glow pin NAME --undo` releases one." if names else "Next: `glow pin NAME` keeps one as it is.")


def trial_started(started: LiveTrialStatus, share: float, json: bool) -> None:
    if json:
        return data(started)
    say(f"Servers now give the draft to {100 * share:g}% of episodes. Replicas need a new copy of library/.")
    work = f", with its `{started.saving.by}`" if started.saving else ""
    say(f"Next: send feedback for every episode{work}. `glow trial status` shows how it stands.")


def trial_status(found: LiveTrialStatus, json: bool) -> None:
    if json:
        return data(found)
    if found.running:
        return _standing(found)
    say(f"No trial is running. The last one:\n{trial_ending(found.decision)}" if found.decision else _NO_TRIAL)


def _standing(found: LiveTrialStatus) -> None:
    say(f"Since {found.started:%Y-%m-%d %H:%M} UTC, {100 * (found.share or 0):g}% of episodes get the draft.")
    arms = {"draft": found.draft, "live": found.live}
    rows = ([name, arm.episodes, arm.feedback, percent(arm.score)] for name, arm in arms.items() if arm)
    table(["Arm", "Episodes", "Feedback", "Score"], rows)
    say("Only episodes for which the two serve different contexts count.")
    if found.ci:
        say(f"Lift in points [95%]: {points(found.lift, found.ci)}.")
    if found.saving:
        say(saving_sentences(found.saving, "episode"))
    if inferred := sum(arm.inferred for arm in arms.values() if arm):
        say(f"Outcomes inferred from transcripts: {inferred:,}.")
    if found.unsettled:
        say(f"Inferred outcomes that count once their episodes are --patience hours old: {found.unsettled:,}.")
    if found.blocked:
        say("Feedback is missing more often in one arm. There is no verdict until it has come.")
    if not found.decides:
        say("This is a copy: the workspace that started the trial decides it.")
    say("Next: wait for feedback, `glow collect URL...` if there are replicas, or `glow trial stop`.")


def trial_stopped(found: LiveTrialStatus, json: bool) -> None:
    data(found) if json else say(trial_ending(found.decision) if found.decision else _NO_TRIAL)


def proposed(changes: Sequence[Proposed], has_draft: bool, json: bool) -> None:
    if json:
        return data({"proposed": changes})
    for change in changes:
        say(f"{change.name}: {change.reason}")
    if not changes:
        say("The traffic calls for no further change.")
    say(_JUDGE if has_draft else "Next: `glow health` shows what has been heard so far.")


def restored(change: Proposed, is_of_a_project: bool, json: bool) -> None:
    if json:
        return data(change)
    say(f"The draft has {change.name} again.\n{_JUDGE}")
    if is_of_a_project:
        say("Or `glow review --install` serves it unverified.")
