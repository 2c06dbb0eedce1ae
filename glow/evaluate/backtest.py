"""The back-test: learn from the earlier logs, and see whether the later runs would have been told what they found.

No agent is run, so it shows what would have been served, and never that it would have helped.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from glow.actions.error_lines import errors_in
from glow.config import Settings
from glow.distill.projects import by_project
from glow.distill.projects.commands import TEST, chore_of, chores_in
from glow.distill.projects.fixes import recoveries
from glow.distill.projects.uses import CommandUse, own_files, uses_in
from glow.distill.writing import Writers
from glow.errors import GlowError
from glow.models.embedders import EmbedderFor
from glow.parts import Parts
from glow.propose.consolidate.author import Author
from glow.propose.consolidate.notebook import Notebook
from glow.recall.fixes import fix_for
from glow.recall.portfolio import tokens_in
from glow.recall.query import Query
from glow.recall.recaller import Recaller
from glow.recall.result import Recall
from glow.records import Library, Record, Run, Step, Version
from glow.records.embedders import requests_of, suited_embedder
from glow.store.catalog import Listing

_FIXED_BEFORE = 2


class Hits(Record):
    """How many of some occasions were met."""

    hits: int
    of: int


class Foresight(Record):
    """What some later requests would have been served."""

    earlier: int
    """The runs that were learned from."""
    later: int
    tests: Hits
    """Requests in which the project's tests ran: the context held a command that ran them."""
    commands: Hits
    """Commands to install, build, test, lint or run that worked, once for each request: the context held it."""
    errors: Hits
    """Errors that had gone away in two earlier conversations, once for each request: a fix is served."""
    errors_without_edits: Hits
    """Those of `errors` that went away twice with no file edited."""
    workflows: Hits
    """Requests that are served a procedure: the agent went on to run one of its commands, tests and the like aside."""
    context_tokens: float
    """The median, among the requests that are served anything."""


class Backtest(Foresight):
    """The figures for all projects together, and for each."""

    priors: int
    projects: dict[str, Foresight]


class _LaterRequest(Record):
    tests: list[bool]
    commands: list[bool]
    errors: list[bool]
    errors_without_edits: list[bool]
    workflows: list[bool]
    context_tokens: int


def backtest(parts: Parts, runs: Sequence[Run], share: float) -> Backtest:
    """Learns from the first `share` of each project's conversations, without a model."""
    halves = {project: split(own, share) for project, own in by_project(runs).items()}
    if not (halves := {project: parts for project, parts in halves.items() if all(parts)}):
        raise GlowError("A back-test needs a project with at least two conversations: see `glow ingest --project`.")
    library = learned([run for earlier, _ in halves.values() for run in earlier], parts.settings, parts.embedder_for)
    with TemporaryDirectory() as indexes:
        recaller = Recaller(Version(library=library), parts.routing_embedder_of(library), parts.settings, Path(indexes))
        requests = {project: list(_requests(project, *parts, recaller)) for project, parts in halves.items()}
    each = {project: _summed(len(halves[project][0]), own) for project, own in requests.items()}
    whole = _summed(sum(own.earlier for own in each.values()), [one for own in requests.values() for one in own])
    return Backtest(**dict(whole), priors=len(library.priors), projects=each)


def split(runs: Sequence[Run], share: float) -> tuple[list[Run], list[Run]]:
    """The earlier runs and the later. A conversation is on one side."""
    conversations = list(dict.fromkeys(run.conversation for run in runs))
    first = set(conversations[: max(1, min(round(share * len(conversations)), len(conversations) - 1))])
    return [run for run in runs if run.conversation in first], [run for run in runs if run.conversation not in first]


def learned(runs: Sequence[Run], settings: Settings, embedder_for: EmbedderFor) -> Library:
    author, listing = Author(settings, embedder_for, Writers(settings.writer, None, Library())), Listing.of(runs)
    _, written = author.write(Notebook(listing, author.pace), listing.tasks())
    priors = [candidates[0] for candidates in written]
    return Library(priors=priors, embedder=suited_embedder(requests_of(priors)))


def _requests(
    project: str, earlier: Sequence[Run], later: Sequence[Run], recaller: Recaller
) -> Iterator[_LaterRequest]:
    written = own_files([*earlier, *later])
    fixed, unedited = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for run in earlier:
        for recovery in recoveries(run, written[run.conversation]):
            for record in (fixed, unedited)[: 1 if recovery.by_editing else 2]:
                record[recovery.error].add(run.conversation)
    rules = [prior.text for prior in recaller.version.library.priors if prior.writer == "rule"]
    recalls = recaller.recall([Query.model_construct(instruction=run.instruction, project=project) for run in later])
    for run, recall in zip(later, recalls, strict=True):
        # A rule may name a command only to forbid it.
        advice = (line for line in recall.context.splitlines() if line.removeprefix("- ") not in rules)
        held = set(map(_identity, _uses_in("\n".join(advice))))
        done = {(chore, _identity(use)) for chore, use, _ in chores_in(run, written[run.conversation])}
        tests = [command in held for chore, command in done if chore == TEST]
        used = (use for step in run.steps for use in uses_in(step, project))
        ran = {use.name for use in used if not (use.only_looks or chore_of(use))}
        yield _LaterRequest(
            tests=[any(tests)] if tests else [],
            commands=[command in held for _, command in done],
            errors=_fixes_served(run, recall, fixed),
            errors_without_edits=_fixes_served(run, recall, unedited),
            workflows=[bool(ran & commands_in(prior.text)) for prior in recall.priors],
            context_tokens=tokens_in(recall.context),
        )


def commands_in(text: str) -> set[str]:
    return {use.name for use in _uses_in(text)}


def _uses_in(text: str) -> Iterator[CommandUse]:
    return (use for code in re.findall(r"`([^`\n]+)`", text) for use in uses_in(_ran(code), ""))


def _identity(use: CommandUse) -> tuple[str, str]:
    """`npm test` is another command in another folder, while a script is the same from anywhere."""
    return use.name, "" if use.script else use.folder


def _ran(command: str) -> Step:
    return Step(tool="bash", arguments={"command": command}, action=Step.call_text("bash", {"command": command}))


def _fixes_served(run: Run, recall: Recall, fixed: dict[str, set[str]]) -> list[bool]:
    served: dict[str, bool] = {}
    for step in (step for step in run.steps if uses_in(step, "")):
        if known := [error for error in errors_in(step) if len(fixed.get(error, ())) >= _FIXED_BEFORE]:
            served.setdefault(known[0], bool(recall.guide and fix_for(step, recall.guide.fixes)))
    return list(served.values())


def _summed(earlier: int, requests: Sequence[_LaterRequest]) -> Foresight:
    def hits(found: Iterable[list[bool]]) -> Hits:
        met = [each for own in found for each in own]
        return Hits(hits=sum(met), of=len(met))

    kinds = (name for name, field in Foresight.model_fields.items() if field.annotation is Hits)
    shares = {name: hits(getattr(each, name) for each in requests) for name in kinds}
    tokens = median([each.context_tokens for each in requests if each.context_tokens] or [0])
    return Foresight(earlier=earlier, later=len(requests), context_tokens=tokens, **shares)
