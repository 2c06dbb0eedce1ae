"""Lookups that a passing run made and did not need. An agent that explores leaves them in most of its passes."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from glow.actions import action_of
from glow.distill.calls.stated import has_condition
from glow.distill.traces import Move, moves
from glow.distill.wording import mentions
from glow.records import Run, as_text


class _Pass(NamedTuple):
    backbone: frozenset[str]
    """Its last call, and those whose results led to it."""
    idle: frozenset[str]
    """The lookups that led to no change."""


def without_detours(runs: Sequence[Run]) -> list[Run]:
    """A lookup goes if the run used nothing of its result, and another run passed by the same backbone without it."""
    passes = [_read(run) for run in runs]
    alike = Counter(each.backbone for each in passes if each)
    taken = Counter((each.backbone, lookup) for each in passes if each for lookup in each.idle)

    def trimmed(run: Run, found: _Pass) -> Run:
        spare = {lookup for lookup in found.idle if taken[found.backbone, lookup] < alike[found.backbone]}
        gone = {lookup for lookup in spare if not _may_be_wanted(lookup, run)}
        steps = [step for step in run.steps if action_of(step).operation not in gone]
        return run.model_copy(update={"steps": steps}) if gone else run

    return [trimmed(run, found) if found else run for run, found in zip(runs, passes, strict=True)]


def _read(run: Run) -> _Pass | None:
    """None where a lookup may have mattered unseen: to a condition, a talk, or a value that was worked out."""
    if not run.passed or run.is_model_judged or not all(action_of(step).via_tool for step in run.steps):
        return None
    done = [move for move in moves(run) if not move.refused]
    if not done or done[-1].action.is_lookup or has_condition(run.instruction):
        return None
    if not all(move.action.has_named_arguments for move in done):
        return None
    backbone = _with_sources(done[-1:], done)
    needed = _with_sources([move for move in done if not move.action.is_lookup], done)
    is_accounted_for = len(backbone) > 1 and all(all(move.origins) for move in done if move.operation in needed)
    return _Pass(backbone, frozenset(move.operation for move in done) - needed) if is_accounted_for else None


def _with_sources(ends: Sequence[Move], done: Sequence[Move]) -> frozenset[str]:
    """Their operations, and those whose results led to them."""
    found = {move.operation for move in ends}
    for move in reversed(done):
        if move.operation in found:
            found.update(move.origins)
    return frozenset(found).intersection(move.operation for move in done)


def _may_be_wanted(lookup: str, run: Run) -> bool:
    """Whether the request has a word of the lookup's name, or the answer one that only its result had."""
    own = [move for move in moves(run) if move.operation == lookup]
    if any(mentions(run.instruction, word) for word in re.findall(r"[A-Z]?[a-z]{3,}", own[0].action.name)[1:]):
        return True
    others = (f"{move.action.text} {move.observation}" for move in moves(run) if move.operation != lookup)
    told = _words(as_text(run.answer)) - _words(" ".join([run.instruction, *others]))
    return any(told & _words(move.observation) for move in own)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{2,}", text.lower()))
