"""What the commands for logs and skills print."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from glow.cli.output import data, note, say, table
from glow.errors import GlowError
from glow.figures import counted, percent, spending
from glow.prior_facts import success, success_meaning
from glow.text import one_line

if TYPE_CHECKING:
    from glow import Consolidated, Export, FamilySummary, Imported, Ingested, Judging, RunCounts, StoredRun

_SHOWN_REASONS = 20
_ROWS_A_TABLE = 500
_INSTRUCTION_LENGTH = 70
_MEMBERS = 2
_MEMBER_LENGTH = 56


def ingested(result: Ingested, count_runs: Callable[[], RunCounts], json: bool) -> None:
    if json:
        return data(result)
    say(f"Added {counted(result.added, 'run')}. Seen before: {result.duplicates}. Skipped: {len(result.skipped)}.")
    _skips_by_reason(result)
    if result.joined is not None:
        say(f"Joined an outcome to {counted(result.joined, 'run')}.")
    if result.unmatched:
        say(f"No run matches {counted(len(result.unmatched), 'id')}, such as {result.unmatched[0]}.")
    counts = count_runs()
    _tally(counts)
    if result.added > counts.passed + counts.failed + counts.unscored:
        say("Fewer are stored than were added, since a later copy of a conversation replaces the earlier one's runs.")
    say("Next: `glow consolidate` makes a draft from them.")


def _skips_by_reason(result: Ingested) -> None:
    alike = defaultdict(list)
    for each in result.skipped:
        alike[re.sub(r"\d+", "", each.reason)].append(each)  # The same fault in another line is the same reason.
    shown = sorted(alike.values(), key=len, reverse=True)[:_SHOWN_REASONS]
    for group in shown:
        say(f"  {len(group)}: {group[0].reason.rstrip('.')} ({'such as ' * (len(group) > 1)}{group[0].path})")
    if len(shown) < len(result.skipped):
        say("  --json lists them all.")


def _tally(counts: RunCounts) -> None:
    passed, failed, unscored, bare = counts.passed, counts.failed, counts.unscored, counts.empty
    stored = counted(passed + failed + unscored, "stored run")
    say(f"Of {stored}: {passed:,} passed, {failed:,} failed, {unscored:,} unscored.")
    if counts.inferred_passed or counts.inferred_failed:
        say(
            f"Inferred from the unscored runs' conversations: {counts.inferred_passed:,} passed, "
            f"{counts.inferred_failed:,} failed. That verifies nothing."
        )
    if counts.shortened:
        say(f"Shortened: {counted(counts.shortened, 'run')}. [...] stands for the middle of a very long text or run.")
    if bare:
        say(f"No steps or answer in {counted(bare, 'run')}. If those are tasks, give them to `glow learn`.")
    if unscored > bare:
        say("`glow ingest PATH --outcomes FILE` or `glow judge` adds outcomes.")


def runs(stored: Iterator[StoredRun], json: bool) -> None:
    if json:
        for found in stored:
            data(found)
        return
    count = 0
    while rows := list(map(_row, islice(stored, _ROWS_A_TABLE))):
        table(["Id", "Task", "Outcome", "Steps", "Instruction"], rows, whole=["Id"])
        count += len(rows)
    if count:
        say(f"{counted(count, 'run')}.\nNext: `glow consolidate` makes a draft from them.")
    else:
        say("No runs are stored.\nNext: `glow ingest PATH` or `glow learn TASKS --agent A`.")


def _row(run: StoredRun) -> list[object]:
    outcome = {True: "pass", False: "fail", None: "unscored"}[run.passed] + " (model-judged)" * run.is_model_judged
    if run.inferred_success is not None:
        outcome = f"{'pass' if run.inferred_success else 'fail'} (inferred)"
    task = "" if run.id and run.id.startswith(f"{run.task_id}:") else run.task_id or ""
    return [run.id or run.key, task, outcome, len(run.steps), _cut(run.instruction, _INSTRUCTION_LENGTH)]


def _cut(text: str, length: int) -> str:
    line = one_line(text)
    return line if len(line) <= length else f"{line[: length - 3]}..."


def judged(result: Judging, json: bool) -> None:
    agreement = result.agreement
    if agreement and agreement.ci[0] <= agreement.guessing:
        note("Warning: this model is not shown to judge better than guessing, so its scores may mislead.")
    if json:
        return data(result)
    if not result.model:
        return say("No runs are stored.\nNext: `glow ingest PATH`.")
    say(f"Model-judged: {counted(result.judged, 'run')}, of which {result.passed} passed.")
    say(f"Spent: {spending(result.usage)}.")
    if result.unusable:
        say(f"The model gave no scores for {counted(result.unusable, 'run')}.")
    if agreement:
        low, high = map(percent, agreement.ci)
        say(
            f"It agreed with {percent(agreement.share)} [{low}, {high}] of {counted(agreement.runs, 'known outcome')}, "
            f"where guessing gets {percent(agreement.guessing)}. "
            f"Failures that it passed: {agreement.false_passes}. Passes that it failed: {agreement.false_fails}."
        )
    else:
        say("It was tested on no known outcome, so how well it judges is unknown.")
    say("Next: `glow consolidate`. Only `glow gate` makes a version verified.")


def consolidated(result: Consolidated, json: bool) -> None:
    if json:
        return data(result)
    if not result.families:
        return say(
            "There are no families. One takes a run that solved its task, or unscored runs that act alike.\n"
            "From a coding agent's logs it takes a test, lint or build command that worked, "
            "a rule that you gave, or a fix or workflow that came up again.\n"
            "Next: `glow ingest PATH` adds runs."
        )
    say(f"The draft has {counted(result.families, 'family')} in {result.words:,} words.")
    if result.usage.tokens:
        say(f"Spent: {spending(result.usage)}.")
    say("Next: `glow review` goes through them, and `glow gate TASKS --agent A` commits the draft if it helps.")


def families(priors: Sequence[FamilySummary], draft: bool, json: bool) -> None:
    if json:
        return data(priors)
    if not priors:
        return say(
            "There are no families yet.\nNext: `glow learn TASKS --agent A`, or `glow ingest` and `glow consolidate`."
        )
    _family_table(priors)
    say(f"{counted(len(priors), 'family')} in the {'draft' if draft else 'live library'}.")
    if draft:
        say("`glow families --live` lists those of the live library.")
    if meaning := success_meaning(priors):
        say(meaning)
    if any(prior.members and prior.success_rate is None for prior in priors):
        say("Success is unknown without outcomes: `glow ingest --outcomes FILE` or `glow judge` adds them.")
    for prior in priors:
        if fall := prior.falling:
            how = f"from {percent(fall.older)} to {percent(fall.recent)} in the last {fall.outcomes} outcomes"
            say(f"Hone {prior.name}: its live success fell {how}.")
    if any(prior.falling for prior in priors):
        return say("Next: `glow hone TASKS --agent A`, with tasks like those that now fail.")
    say(f"Next: `glow show NAME{' --draft' if draft else ''}` prints a prior.")


def _family_table(priors: Sequence[FamilySummary]) -> None:
    rows = []
    for prior in priors:
        shown = "\n".join(_cut(member.instruction, _MEMBER_LENGTH) for member in prior.members[:_MEMBERS])
        cohesion = "" if prior.cohesion is None else f"{prior.cohesion:.2f}"
        rows.append([prior.name, len(prior.members), success(prior), cohesion, shown])
    table(["Family", "Tasks", "Success", "Cohesion", "Members such as"], rows, whole=["Family"])


def imported(result: Imported, remove: bool, has_draft: bool, json: bool) -> None:
    if json:
        data(result)
    _list_skipped(result)
    if not (result.added or result.updated or result.duplicates or result.removed):
        raise GlowError(f"No skill was imported. {result.skipped[0].path}: {result.skipped[0].reason}.")
    if json:
        return
    if remove:
        say(f"Took {counted(result.removed, 'skill')} out of the draft.")
    else:
        say(f"Added {counted(result.added, 'skill')}, updated {result.updated}, and had {result.duplicates} already.")
    if has_draft:
        say("Next: `glow eval TASKS --agent A --draft` shows whether the draft helps, and `glow gate` commits it.")
    else:
        say("Next: `glow eval TASKS --agent A` shows whether they help.")


def exported(total: Export, has_priors: bool, draft_waits: bool, json: bool) -> None:
    for place, result in total.places.items():
        counts = (f"{count} {kind}" for kind, count in result if count and isinstance(count, int))
        (note if json else say)(f"{place}: {', '.join(counts) or 'nothing written'}.")
    _list_skipped(total)
    if json:
        return data(total)
    if has_priors:
        say("Next: start your agent anew, and export again when the library changes.")
    elif draft_waits:
        say("The live library has no priors.\nNext: `glow export --draft` writes the draft's.")
    else:
        say("There are no priors.\nNext: `glow import PATH`, or `glow ingest PATH` and `glow consolidate`.")


def _list_skipped(result: Imported | Export) -> None:
    for each in result.skipped:
        note(f"Skipped {each.path}: {each.reason}.")
