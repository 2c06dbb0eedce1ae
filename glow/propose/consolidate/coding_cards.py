"""The cards of a coding project's short runs. Each is kept, since parsing its commands and edits again is slow."""

import io
import json
import pickle
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import is_dataclass
from functools import partial
from typing import Any, NamedTuple

from glow.distill.asked import preambles
from glow.distill.cards import Card, with_skeletons
from glow.distill.projects.procedures import SURVEYED, Prospect, coding_cards, searching_in
from glow.distill.testimony import Doubt, report, without
from glow.errors import GlowError
from glow.propose.consolidate.notebook import Notebook
from glow.records import Record, Run, digest
from glow.store.catalog import Entry

_TASKS = 25
_CARD_MODULES = ("glow.distill.asked", "glow.distill.cards", "glow.distill.traces")
_Turns = list[tuple[Run, Sequence[Doubt]]]


class ShortRun(NamedTuple):
    """A coding run that may be a procedure as it is."""

    entry: Entry
    conversation: str
    """Its name in the listing."""
    prospect: Prospect
    dictated: Sequence[Doubt]


def cards_of(notebook: Notebook, shaped: Sequence[Run], short: Sequence[ShortRun]) -> list[Card]:
    """What `project_cards` gives for a project with these runs in workflows, and these others."""
    report(doubt for run in short for doubt in run.dictated)
    introducing = sorted(preambles(run.prospect.input_use for run in short))

    def stamp(runs: Sequence[ShortRun], *more: object) -> str:
        return digest([(run.entry.stamp, run.dictated) for run in runs], introducing, *more)

    def turns(runs: Sequence[ShortRun]) -> _Turns:
        return [(notebook.listing.run(run.entry), run.dictated) for run in runs]

    searching, surveyed = frozenset[str](), short[:SURVEYED]
    if surveyed:
        page = {f"{short[0].conversation} searching": stamp(surveyed)}
        (text,) = next(notebook.pages([page], lambda _: turns(surveyed), partial(_searching, introducing)))
        searching = frozenset(json.loads(text))

    tasks = {f"{own[0].conversation} card {own[0].entry.place}": own for own in _by_task(short)}
    keys, reach = list(tasks), notebook.pace.stage("Reading tasks", len(tasks), "tasks")
    batches = (
        {key: stamp(tasks[key], sorted(searching)) for key in keys[start : start + _TASKS]}
        for start in range(0, len(keys), _TASKS)
    )
    cards, done = coding_cards(shaped, introducing, searching), 0
    for texts in notebook.pages(batches, lambda key: turns(tasks[key]), partial(_pickled, introducing, searching)):
        cards += (card for text in texts for card in _OnlyData(io.BytesIO(text)).load())
        reach(done := done + len(texts))
    return with_skeletons(cards)


def _by_task(runs: Sequence[ShortRun]) -> list[list[ShortRun]]:
    tasks = defaultdict[tuple[str | None, str], list[ShortRun]](list)
    for run in runs:
        tasks[run.prospect.task_id, run.entry.task].append(run)
    return list(tasks.values())


def _taught(turns: _Turns) -> list[Run]:
    return [run for turn in turns if (run := without(*turn))]


def _searching(introducing: Container[str], turns: _Turns) -> bytes:
    return json.dumps(sorted(searching_in(_taught(turns), introducing))).encode()


def _pickled(introducing: Container[str], searching: frozenset[str], turns: _Turns) -> bytes:
    """A card holds actions of any adapter's class, which JSON would lose."""
    return pickle.dumps(coding_cards(_taught(turns), introducing, searching), protocol=5)


class _OnlyData(pickle.Unpickler):
    """It builds nothing but the records that a card is made of, so a store from elsewhere can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        is_ours = module.startswith(("glow.actions.", "glow.records.")) or module in _CARD_MODULES
        found = super().find_class(module, name) if is_ours and name.isidentifier() else None
        is_data = isinstance(found, type) and (issubclass(found, Record | tuple) or is_dataclass(found))
        if not (is_data and found.__module__ == module):
            raise GlowError(f"The store's notes hold a {module}.{name}, which is no part of a card.")
        return found
