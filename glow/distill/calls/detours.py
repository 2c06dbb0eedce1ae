"""Lookups that a passing run made and did not need. An agent that explores leaves them in most of its passes."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from glow.actions import action_of
from glow.distill.calls.stated import has_condition, name_words
from glow.distill.traces import Move, asked_values, moves
from glow.distill.wording import gist, mentions
from glow.records import Run, as_text

_SEVERAL = 3
_WANTS_TO_KNOW = re.compile(r"\?|\b(tell|say|show|report|check|whether|wh(at|ich|o|en|ere)|how|only|provided)\b", re.I)


class _Way(NamedTuple):
    backbone: frozenset[str]
    """A run's last call, and those whose results led to it."""
    idle: frozenset[str]
    """The lookups that led to no change."""
    wording: tuple[str, ...]


def without_detours(runs: Sequence[Run]) -> list[Run]:
    """A lookup goes if the run used nothing of its result, and the outcomes of other runs show no need for it."""
    ways = list(map(_read, runs))
    passes, failures = (
        [way for run, way in zip(runs, ways, strict=True) if way and run.passed == side] for side in (True, False)
    )
    passed, worded, failed = _Tally(passes, _backbone), _Tally(passes, _as_asked), _Tally(failures, _as_asked)
    spread = Counter(lookup for lookup, _ in {(lookup, way.backbone) for way in passes for lookup in way.idle})

    def is_spare(lookup: str, way: _Way) -> bool:
        # What every pass of one wording does may be what those words ask for, unless it turns up everywhere.
        is_a_habit = worded.runs(way) >= _SEVERAL > spread[lookup] and not worded.skipping(lookup, way)
        return bool(passed.skipping(lookup, way)) and not (failed.skipping(lookup, way) or is_a_habit)

    def trimmed(run: Run, way: _Way) -> Run:
        gone = {lookup for lookup in way.idle if is_spare(lookup, way) and not _may_be_wanted(lookup, run)}
        if not gone:
            return run
        return run.model_copy(update={"steps": [step for step in run.steps if action_of(step).operation not in gone]})

    return [trimmed(run, way) if way and run.passed else run for run, way in zip(runs, ways, strict=True)]


class _Tally:
    """Runs in groups, with the lookups that they made idly."""

    def __init__(self, ways: Sequence[_Way], group: Callable[[_Way], Hashable]) -> None:
        self._group, self._runs = group, Counter(map(group, ways))
        self._taken = Counter((group(way), lookup) for way in ways for lookup in way.idle)

    def runs(self, like: _Way) -> int:
        return self._runs[self._group(like)]

    def skipping(self, lookup: str, like: _Way) -> int:
        return self.runs(like) - self._taken[self._group(like), lookup]


def _backbone(way: _Way) -> Hashable:
    return way.backbone


def _as_asked(way: _Way) -> Hashable:
    return way.backbone, way.wording


def _read(run: Run) -> _Way | None:
    """None where a lookup may have mattered unseen: to a condition, a talk, or a value that was worked out."""
    if run.passed is None or run.is_model_judged or not all(action_of(step).via_tool for step in run.steps):
        return None
    done = [move for move in moves(run) if not move.refused]
    if not done or done[-1].action.is_lookup or has_condition(run.instruction):
        return None
    if not all(move.action.has_named_arguments for move in done):
        return None
    backbone = _with_sources(done[-1:], done)
    needed = _with_sources([move for move in done if not move.action.is_lookup], done)
    if len(backbone) < 2 or not all(all(move.origins) for move in done if move.operation in needed):
        return None
    idle = frozenset(move.operation for move in done) - needed
    return _Way(backbone, idle, gist(run.instruction, asked_values(done, run.instruction)))


def _with_sources(ends: Sequence[Move], done: Sequence[Move]) -> frozenset[str]:
    """Their operations, and those whose results led to them."""
    found = {move.operation for move in ends}
    for move in reversed(done):
        if move.operation in found:
            found.update(move.origins)
    return frozenset(found).intersection(move.operation for move in done)


def _may_be_wanted(lookup: str, run: Run) -> bool:
    """Whether the request asks something or has a word of the lookup's name, or the answer quotes its result."""
    if _WANTS_TO_KNOW.search(run.instruction):
        return True
    own = [move for move in moves(run) if move.operation == lookup]
    if any(mentions(run.instruction, word) for word in name_words(own[0].action.name)[1:]):
        return True
    others = (f"{move.action.text} {move.observation}" for move in moves(run) if move.operation != lookup)
    told = _words(as_text(run.answer)) - _words(" ".join([run.instruction, *others]))
    return any(told & _words(move.observation) for move in own)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
