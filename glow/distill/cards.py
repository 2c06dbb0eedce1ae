"""Runs to cards: one for each task, with what its best run did."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

from pydantic import JsonValue

from glow.actions import action_of
from glow.actions.refusals import was_refused
from glow.distill.asked import AskedRun
from glow.distill.calls.detours import without_detours
from glow.distill.pastes import for_routing
from glow.distill.sifting import is_vouched_for, sifted
from glow.distill.traces import INSTRUCTION, Move, asked_values, essential, moves, searching_operations
from glow.distill.wording import gist
from glow.records import Member, Run
from glow.redaction import ANSWER, without_answers

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, but it may have the work done elsewhere, so the function and its results must be picklable."""


@dataclass(frozen=True, eq=False)
class Card:
    runs: list[Run]
    """Redacted, so that no writer can copy an expected value."""
    best: Run | None
    """The pass with the fewest moves, else an unscored run. None where every run failed."""
    trace: list[Move]
    """The essential moves of the best run."""
    searching: frozenset[str]
    answer: JsonValue = None
    """The best run's answer as it was stored: for its form and for the abstraction check, and never to be shown."""
    skeleton: tuple[str, ...] = ()
    """The trace's operations in order, without arguments or searching. A second use is told from the first."""

    @property
    def instruction(self) -> str:
        return self.runs[0].instruction

    @property
    def task(self) -> str:
        return self.runs[0].task

    @property
    def member(self) -> Member:
        run = self.runs[0]
        kept, preamble = for_routing(run.instruction), run.preamble if isinstance(run, AskedRun) else ""
        return Member(task_id=run.task_id or self.task, task_hash=self.task, instruction=kept, preamble=preamble)

    @property
    def is_checked(self) -> bool:
        return bool(self.best and self.best.passed and not self.best.is_model_judged)

    @property
    def family(self) -> str | None:
        return next((run.family for run in reversed(self.runs) if run.family), None)

    @property
    def skill(self) -> str:
        """The newest local skill that came with a run."""
        return next((run.skill for run in reversed(self.runs) if run.skill), "")

    @cached_property
    def is_conversation(self) -> bool:
        """The agent talked with someone. Words that were refused are only a failed action."""
        steps = self.best.steps if self.best else []
        return sum(action_of(step).is_speech and not was_refused(step) for step in steps) > 1

    @cached_property
    def edits(self) -> bool:
        return any(move.action.edits for move in self.trace)

    @property
    def is_vouched_for(self) -> bool:
        return any(is_vouched_for(run) and run.passed is not False for run in self.runs)

    @property
    def is_one_action(self) -> bool:
        if any(move.action.is_summary for move in self.trace):
            return False  # An edit is kept as a summary, which could not be copied as an example.
        return len(self.trace) == 1 and (self.trace[0].action.stands_alone or not self.is_conversation)

    @cached_property
    def values(self) -> dict[str, str]:
        """The instruction's values, each with its role, as the task's own actions show them."""
        if self.best:
            return asked_values(self.trace, self.instruction)
        # A refused text command may have taken a telling word for part of a name, as in `take hot tea`.
        tried = (move for run in self.runs[-3:] for move in moves(run))
        return asked_values(
            (move for move in tried if not (move.refused and move.action.is_plain_words)), self.instruction
        )

    @property
    def is_hard_coded(self) -> bool:
        """Its query names a row by a key that it guessed, or by a value read off the result of an earlier attempt."""
        if not self.is_one_action or not self.trace[0].action.has_exact_values:
            return False
        slots, earlier = self.trace[0].action.slots, takewhile(lambda run: run is not self.best, self.runs)
        seen = {word for run in earlier for step in run.steps for word in re.findall(r"\w{2,}", step.observation)}
        read_off = any(slot.value in seen and slot.value.lower() not in self.instruction.lower() for slot in slots)
        read_off |= ANSWER in self.trace[0].action.text
        return read_off or (not self.values and self.trace[0].action.picks_by_key)

    @cached_property
    def gist(self) -> tuple[str, ...]:
        return gist(self.instruction, self.values)


def make_cards(runs: Sequence[Run], spread: Spread = map) -> list[Card]:
    runs = without_detours(sifted(runs))
    return with_skeletons(bare_cards(runs, searching_operations(runs), spread))


def bare_cards(runs: Sequence[Run], searching: frozenset[str], spread: Spread = map) -> list[Card]:
    """Of sifted runs. They lack their skeletons, which depend on the other cards."""
    by_task: dict[tuple[str | None, str], list[Run]] = defaultdict(list)
    for run in runs:
        by_task[run.task_id, run.task].append(run)
    return list(spread(partial(_card, searching=searching), list(by_task.values())))


def with_skeletons(cards: Sequence[Card]) -> list[Card]:
    constants = {constant for card in cards for constant in _query_constants(card.trace)}
    scripts = Counter(script for card in cards for script in _scripts(card.trace))
    constants |= {script for script, tasks in scripts.items() if tasks > 1}
    cards = [replace(card, skeleton=(_toolset if card.edits else _skeleton)(card.trace, constants)) for card in cards]
    if len({card.skeleton for card in cards if card.best}) == 1 and all(map(_says_little, cards)):
        return [replace(card, skeleton=()) for card in cards]
    return cards


def _card(stored: list[Run], searching: frozenset[str]) -> Card:
    runs = without_answers(stored)
    passes = [run for run in runs if run.passed]
    unscored = [run for run in runs if run.passed is None and not _was_cut_short(run)]
    good = [run for run in passes if not run.is_model_judged] or passes or unscored
    traces = [(run, essential(run, searching)) for run in good]
    best, trace = min(traces, key=lambda pair: _effort(*pair), default=(None, []))
    answer = next((raw.answer for raw, run in zip(stored, runs, strict=True) if run is best), None)
    return Card(runs, best, trace, searching, answer)


def _was_cut_short(run: Run) -> bool:
    """Its last tool call was refused, so what worked before is only the start of a procedure."""
    return any(move.refused and move.action.is_purpose_built and not move.action.reads for move in moves(run)[-1:])


def _effort(run: Run, trace: Sequence[Move]) -> tuple[int, ...]:
    return (
        not trace,
        sum(not move.searches for move in trace),
        -len(asked_values(trace, run.instruction)),  # A pass that ignores a value of the task may be luck.
        len(trace),
        sum(len(move.action.text) for move in trace),
    )


def _query_constants(trace: Sequence[Move]) -> set[tuple[str, str]]:
    """Words that a query compares with although nobody named them, such as a status: part of the procedure."""
    return {
        (move.operation, slot.value)
        for move in trace
        if move.action.has_exact_values
        for slot, origin in zip(move.action.slots, move.origins, strict=True)
        if not origin and move.action.only_looks and slot.value.replace("_", "").isalpha()
    }


def _scripts(trace: Sequence[Move]) -> set[tuple[str, str]]:
    """The project's own scripts that were run: `python` says nothing, and `python manage.py` does."""
    written = {slot.value.rpartition("/")[2] for move in trace if move.action.edits for slot in move.action.slots}
    return {
        (move.operation, slot.value)
        for move in trace
        for slot, origin in zip(move.action.slots, move.origins, strict=True)
        if slot == move.action.script and origin != INSTRUCTION and slot.value.rpartition("/")[2] not in written
    }


def _toolset(trace: Sequence[Move], constants: set[tuple[str, str]]) -> tuple[str, ...]:
    """Work on files goes round and round, so its procedure is what it uses, and not how often."""
    features = []
    for move in trace:
        fixed = [slot.value for slot in move.action.slots if (move.operation, slot.value) in constants]
        features += ["edit"] if move.action.edits else " ".join([move.operation, *fixed]).split(" | ")
    # Editing alone is no procedure, so such tasks are left to be grouped by their words.
    return tuple(dict.fromkeys(features)) if set(features) != {"edit"} else ()


def _skeleton(trace: Sequence[Move], constants: set[tuple[str, str]]) -> tuple[str, ...]:
    working = [move for move in trace if not move.searches]
    uses, features = Counter[str](), []
    previous = ""
    for move in dict.fromkeys(replace(move, observation="", origins=(), consented=False) for move in working):
        if move.action.takes_one_item and move.operation == previous:
            continue  # One tool for item after item is one step, however many items there are.
        previous = move.operation
        fixed = sorted({slot.value for slot in move.action.slots if (move.operation, slot.value) in constants})
        # Where one command is the whole procedure, its flags are its steps.
        feature = " ".join([move.action.procedure, *fixed, move.action.flags if len(working) == 1 else ""]).strip()
        uses[feature] += 1
        if uses[feature] <= 2:
            features.append(feature if uses[feature] == 1 else f"{feature} again")
    return tuple(features)


def _says_little(card: Card) -> bool:
    """One tool that every task calls, such as `answer`, tells no procedure from another."""
    return len(card.skeleton) <= 1 and all(move.action.has_name for move in card.trace)
