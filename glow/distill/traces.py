"""A run as the moves that mattered: without refused actions, talk and the detours of a search."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from glow.distill.actions import Action, parse
from glow.distill.wording import mentions, obvious_values
from glow.records import Run, Step

INSTRUCTION, USER = "<instruction>", "<user>"

_REFUSAL = re.compile(
    r"""^(\{\s*["']error["']\s*:\s*(?!\s|null|None|false|"")|([\w.]+ ){0,2}[\w.]*(error|exception)\s*[:(]|error\b|traceback\b"""
    r"|fatal\b|failed\b|invalid\b|unknown\b|unrecogni[sz]ed\b|denied\b|refused\b|no such\b|not (a valid|allowed|found)\b"
    r"|nothing (happen|change)|(you |i )?(can't|cannot|could not|couldn't)\b|ambiguous\b|misuse of\b|near \S+ syntax)"
    r"|^[^\[{\n]{0,80}(syntax error|no such (file|column|table)|not found|permission denied|does not exist)",
    re.I,
)
_OUTAGE = re.compile(
    r"command not found|: not found$|no module named|not installed|(unknown|no such|missing) tool|tool\b.{0,40}\b"
    r"(not found|not available|unavailable)|connection ?(refused|reset|error|aborted)|network is unreachable"
    r"|network error|could not resolve|name resolution|timed out|timeout ?error|rate.?limit|too many requests"
    r"|service unavailable|bad gateway|no space left|database is locked|ECONN|ENOTFOUND|ETIMEDOUT",
    re.I | re.M,
)
_CONSENT = re.compile(r"\W*(yes|ok|okay|sure, go|confirm|go ahead|please (proceed|go ahead))\b", re.I)
_SEARCH_CALLS = 3
_SEARCH_SHARE = 0.2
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


def is_refusal(observation: str) -> bool:
    return bool(_REFUSAL.search(observation.lstrip()[:200])) or is_outage(observation)


def is_outage(observation: str) -> bool:
    # A long observation or a table of rows may merely talk of an outage, as a log under study does.
    last = observation.strip().rpartition("\n")[2]
    complains = (len(observation) < 200 and not observation.startswith(("[", "{"))) or _REFUSAL.search(
        observation[:200]
    )
    return bool(complains and _OUTAGE.search(f"{observation[:300]}\n{last[:300]}"))


def own_failures(runs: Iterable[Run]) -> list[Run]:
    """The failed runs that the agent is to blame for. A missing tool or a lost connection teaches nothing."""
    return [
        run
        for run in runs
        if run.passed is False
        and not is_outage(run.feedback)
        and not any(is_outage(step.observation) for step in run.steps)
    ]


def moves(run: Run) -> list[Move]:
    """Every action but speech. An answer that is itself a query or a command counts as one."""
    steps = run.steps
    if not steps and isinstance(run.answer, str) and parse(run.answer).kind != "text":
        steps = [Step(action=run.answer)]
    found, seen, consented = [], [(INSTRUCTION, run.instruction)], False
    for step in steps:
        action = parse(step.action)
        # Words to which nothing replied, and which are the whole run, are an answer and not a command.
        if action.kind == "speech" or (
            action.kind == "text" and step.action == run.answer and len(steps) == 1 and not step.observation
        ):
            seen.append((USER, step.observation))
            consented = bool(_CONSENT.match(step.observation))
            continue
        origins = tuple(
            INSTRUCTION
            if mentions(run.instruction, slot.stem)
            else next((source for source, text in seen if mentions(text, slot.value)), "")
            for slot in action.slots
        )
        refused = is_refusal(step.observation)
        found.append(Move(action, step.observation, origins, refused, consented))
        if not refused:
            seen.append((action.operation, step.observation))
        consented = False
    return found


def searching_operations(runs: Sequence[Run]) -> frozenset[str]:
    """The operations that an agent tries on one thing after another, until one shows what a later step needs."""
    good = [run for run in runs if run.passed is not False]
    used, swept, revealed = Counter[str](), Counter[str](), Counter[str]()
    for run in good[:: 1 + len(good) // _SURVEYED_RUNS]:
        done = [move for move in moves(run) if not move.refused]
        calls = Counter(operation for operation, _ in {(move.operation, move.action.text) for move in done})
        used.update(calls.keys())
        swept.update(operation for operation, count in calls.items() if count >= _SEARCH_CALLS)
        revealed.update(
            {
                move.operation
                for i, move in enumerate(done)
                if any(_reveals(move, later) for later in done[i + 1 : i + 4])
            }
        )
    return frozenset(name for name, count in used.items() if min(swept[name], revealed[name]) >= _SEARCH_SHARE * count)


def essential(run: Run, searching: frozenset[str]) -> list[Move]:
    """The moves that a run would have needed had it known the way."""
    everything = moves(run)
    done = [move for move in everything if not move.refused] or everything[-1:]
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
    if move.action.kind == "sql":
        asked = {
            slot.value
            for step in later
            for slot, origin in zip(step.action.slots, step.origins, strict=True)
            if origin == move.operation
        }
        return not later[-1].action.only_looks or any(len(value) > 1 for value in asked)
    if move.action.kind == "call" and all(step.operation != move.operation for step in later):
        return True  # What a tool showed may have decided the rest without lending it a value.
    values = {slot.value for slot in move.action.slots}
    for step in later:
        if step.operation == move.operation and move.action.kind == "text":
            return False  # The later call undoes this one, as a second move does a first.
        if step.operation != move.operation and (
            values & {slot.value for slot in step.action.slots} or _reveals(move, step)
        ):
            return True
    return False


def _reveals(move: Move, later: Move) -> bool:
    return later.operation != move.operation and any(
        len(slot.value) > 2 and mentions(move.observation, slot.value) and not mentions(move.action.text, slot.value)
        for slot in later.action.slots
    )


def asked_values(trace: Iterable[Move], instruction: str) -> dict[str, str]:
    """The values that the moves took from the instruction, each with its role."""
    values = {}
    for move in trace:
        for slot, origin in zip(move.action.slots, move.origins, strict=True):
            parts = [slot.stem] if origin == INSTRUCTION else borrowed(slot.value, instruction)
            values |= {part.lower(): slot.role for part in parts}
    return values


def borrowed(value: str, instruction: str) -> list[str]:
    """The instruction's values that stand inside a longer one, as `2024` does in `2024-01-01`."""
    return [part for part in obvious_values(instruction) if len(part) > 2 and mentions(value, part)]
