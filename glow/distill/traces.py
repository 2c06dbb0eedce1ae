"""A run as the moves that mattered: without refused actions, talk and the detours of a search."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from glow.actions import Action, Slot, action_of, parse
from glow.actions.refusals import is_outage, was_refused
from glow.distill.dictation import obeyed
from glow.distill.wording import as_named, mentions, obvious_values
from glow.placeholders import role_of_part
from glow.records import Run, Step
from glow.text.words import width

INSTRUCTION, USER = "<instruction>", "<user>"

_CONSENT = re.compile(r"\W*(yes|ok|okay|sure, go|confirm|go ahead|please (proceed|go ahead))\b", re.I)
_AHEAD = 4
_ROUNDS = 3
_MISS_SHARE, _FIND_SHARE, _BLIND_SHARE = 0.2, 0.05, 0.15
_SURVEYED_RUNS = 2000


@dataclass(frozen=True)
class Move:
    action: Action
    observation: str
    origins: tuple[str, ...]
    """For each slot, where its value was first seen: `INSTRUCTION`, `USER`, an earlier operation, or nowhere."""
    refused: bool = False
    consented: bool = False
    """The user said yes just before."""
    searches: bool = False

    @property
    def operation(self) -> str:
        return self.action.operation


def own_failures(runs: Iterable[Run]) -> list[Run]:
    """The failed runs that the agent is to blame for. A missing tool or a lost connection teaches nothing."""
    return [run for run in runs if run.passed is False and not is_outage(run.feedback) and not _was_stopped(run)]


def _was_stopped(run: Run) -> bool:
    """Whether it met an outage and did not get past it, by having that action work or by going on to edit files."""
    blocked = set[str]()
    for step in run.steps:
        if is_outage(step.observation):
            blocked.add(action_of(step).operation)
        elif blocked and not was_refused(step):
            action = action_of(step)
            blocked = set() if action.edits else blocked - {action.operation}
    return bool(blocked)


def moves(run: Run) -> list[Move]:
    """Every action but speech. An answer that is itself a query or a command counts as one."""
    steps = run.steps
    if not steps and isinstance(run.answer, str) and not parse(run.answer).is_plain_words:
        steps = [Step(action=run.answer)]
    return list(_moves(run.instruction, tuple(steps), run.answer if isinstance(run.answer, str) else None))


def forget_moves() -> None:
    """Let go of the runs whose moves were worked out, for a caller that will not meet them again."""
    _moves.cache_clear()


@lru_cache(maxsize=4096)
def _moves(instruction: str, steps: tuple[Step, ...], answer: str | None) -> list[Move]:
    found, seen, consented = list[Move](), list[tuple[str, str]](), False
    dictated, calls_tools = obeyed(instruction, steps), any(action_of(step).via_tool for step in steps)
    for place, step in enumerate(steps):
        action = action_of(step).after(move.action for move in reversed(found))
        if action.is_speech or _is_reply(step, answer, len(steps) == 1, calls_tools):
            seen.append((USER, step.observation.lower()))
            consented = bool(_CONSENT.match(step.observation))
            continue
        if action.is_note or place in dictated:
            continue
        origins = tuple(
            INSTRUCTION if _is_asked(slot, action, instruction) else _first_seen(slot.value.lower(), seen)
            for slot in action.slots
        )
        refused = was_refused(step)
        found.append(Move(action, step.observation, origins, refused, consented))
        if not refused:
            seen.append((action.operation, step.observation.lower()))
        consented = False
    return found


def _is_reply(step: Step, answer: str | None, is_alone: bool, calls_tools: bool) -> bool:
    """Words to which nothing replied are an answer, even if they look like a command or show one."""
    action = action_of(step)
    if step.observation or action.stands_alone or action.via_tool:
        return False
    if "```" in step.action and not action.is_summary:
        return calls_tools or action.is_plain_words
    return step.action == answer and (calls_tools or (is_alone and action.is_plain_words))


def _first_seen(value: str, seen: Sequence[tuple[str, str]]) -> str:
    return next((source for source, text in seen if value in text and mentions(text, value)), "")


def _is_asked(slot: Slot, action: Action, instruction: str) -> bool:
    if not as_named(instruction, slot.stem):
        return False
    # The 1 of "in aisle 1" is that of `aisle = 1`, and not that of `limit 1`.
    roles = {other.role for other in action.slots if other.stem == slot.stem}
    if len(roles) == 1 or not slot.stem.isdecimal():
        return True
    named = {role for role in roles if mentions(instruction, f"{role.partition('_')[0]} {slot.stem}")}
    return slot.role in (named or roles - {"limit", "offset", "count"} or roles)


def searching_operations(runs: Sequence[Run]) -> frozenset[str]:
    """The operations that an agent tries on one thing after another, until one shows what a later step needs."""
    good = [run for run in runs if run.passed is not False]
    used, missed, found, blind = (Counter[str]() for _ in range(4))
    goals = set[str]()
    for run in good[:: 1 + len(good) // _SURVEYED_RUNS]:
        done = [move for move in moves(run) if not move.refused]
        if any(move.action.edits for move in done):
            continue  # Edits and tests alternate like a search, but each is a step.
        calls = Counter(operation for operation, _ in {(move.operation, move.action.text) for move in done})
        ahead = [(move, done[index + 1 : index + 1 + _AHEAD]) for index, move in enumerate(done)]
        tries = [(move, later) for move, later in ahead if calls[move.operation] > 1 and move.action.may_search]
        misses = [move for move, later in tries if not any(_feeds(move, step) for step in later)]
        used.update(calls.keys())
        missed.update({move.operation for move in misses})
        found.update({m.operation for m, later in ahead if any(_discovers(m, step) for step in later)})
        blind.update({m.operation for m in misses if m.action.acts_in_a_world and INSTRUCTION not in m.origins})
        goals.update(move.operation for move in done[-1:])
    return frozenset(
        name
        for name, count in used.items()
        if (missed[name] >= _MISS_SHARE * count and found[name] >= _FIND_SHARE * count)
        # In a few runs a search may never have found anything, but it is still tried on things that nobody named.
        or (blind[name] >= _BLIND_SHARE * count and name not in goals)
    )


def round_of(run: Run) -> list[Move]:
    """The first round of a run in a world that is nothing but rounds of the same few moves. Empty for any other."""
    done = [move for move in moves(run) if not move.refused]
    operations = [move.operation for move in done]
    size = len(set(operations))
    is_cycle = size > 1 and len(done) >= _ROUNDS * size and operations == operations[:size] * (len(done) // size)
    if not (is_cycle and all(move.action.acts_in_a_world for move in done)):
        return []
    # A search starts each round somewhere else, and a request that lists its items makes each a step.
    starts_alike = len({move.action.text for move in done[::size]}) == 1
    in_all, in_the_first = (asked_values(part, run.instruction).keys() for part in (done, done[:size]))
    return done[:size] if starts_alike and in_all == in_the_first else []


def essential(run: Run, searching: frozenset[str]) -> list[Move]:
    """The moves that a run would have needed had it known the way."""
    if first_round := round_of(run):
        return first_round
    everything = moves(run)
    done = [move for move in everything if not move.refused] or everything[-1:]
    browses = run.passed is None and any(move.action.reads and move.action.is_purpose_built for move in done)
    if any(move.action.edits or (browses and not move.action.reads) for move in done):
        # An agent that works on files finds its own way to them, and reading them again afterwards is no step.
        done = [move for move in done if not move.action.reads]
        return [move for move, later in pairwise([*done, None]) if move and (not later or later.action != move.action)]
    if run.passed is None and all(move.action.reads for move in done):
        return done  # Nothing shows that the last look alone gave the answer.
    kept: list[Move] = []
    for move in reversed(done):
        if kept and kept[0].action.text == move.action.text:
            continue
        if kept and (move.operation in searching or move.action.only_looks):
            if not _leads_on(move, kept):
                continue
            move = replace(move, searches=True)
        kept.insert(0, move)
    return kept


def _leads_on(move: Move, later: Sequence[Move]) -> bool:
    if move.action.stands_alone:
        return not later[-1].action.only_looks or any(_discovers(move, step) for step in later)
    is_last_use = all(step.operation != move.operation for step in later)
    if move.action.is_purpose_built and not move.action.reads and is_last_use:
        return True  # What a tool showed may have decided the rest without lending it a value.
    for step in later:
        if _feeds(move, step):
            return True
        # It changes where the agent stands, so it serves the next real step or none.
        if move.action.acts_in_a_world and (step.operation == move.operation or not step.searches):
            break
    return False


def _feeds(move: Move, later: Move) -> bool:
    """Whether the later move, of another operation, uses a value that this one named or showed."""
    named = {slot.value for slot in move.action.slots}
    return later.operation != move.operation and any(
        slot.value in named or (width(slot.value) > 2 and mentions(move.observation, slot.value))
        for slot in later.action.slots
    )


def _discovers(move: Move, later: Move) -> bool:
    """Whether the later move uses a value that was not known before this one showed it."""
    return later.operation != move.operation and any(
        (origin == move.operation or (origin == INSTRUCTION and slot.value != slot.stem))
        and len(slot.value) > 1
        and mentions(move.observation, slot.value)
        and not mentions(move.action.text, slot.value)
        for slot, origin in zip(later.action.slots, later.origins, strict=True)
    )


def asked_values(trace: Iterable[Move], instruction: str) -> dict[str, str]:
    """The values that the moves took from the instruction, each with its role."""
    values: dict[str, str] = {}
    for move in trace:
        for slot, origin in zip(move.action.slots, move.origins, strict=True):
            parts = [slot.stem] if origin == INSTRUCTION else borrowed(slot.value, instruction)
            values |= {part.lower(): role_of_part(part, slot.stem, slot.role) for part in parts}
    return values


def borrowed(value: str, instruction: str) -> list[str]:
    """The instruction's values that stand inside a longer one, as `2024` does in `2024-01-01`."""
    return [part for part in obvious_values(instruction) if width(part) > 2 and mentions(value, part)]
