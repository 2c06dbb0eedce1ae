"""A run of tool calls as a route: its calls by step, and which result gave which argument."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from glow.actions import Action, action_of
from glow.distill.calls.results import field_of, fields, gives, gives_only
from glow.distill.calls.stated import has_condition, stated
from glow.distill.cards import Card
from glow.distill.dictation import without_dictated
from glow.distill.file_steps import Key
from glow.distill.traces import INSTRUCTION, USER, Move, essential, moves, own_failures
from glow.recall.sightings import is_empty
from glow.records import Run

Argument = tuple[str, int]
"""A name, and how many values of the call had that name before it."""

_RUNS_PER_TASK = 4
_USUAL = 0.75
_MOST_USES = 3


class Source(NamedTuple):
    """The result that gave a value."""

    step: Key
    field: str
    """Empty where the result has no key for it."""
    choices: tuple[str, ...]
    """All that the result had under that key."""


@dataclass(frozen=True)
class Call:
    """What one run did at one step."""

    moves: tuple[Move, ...]
    """Several where it called the tool for item after item."""
    sources: dict[Argument, Source]

    @property
    def action(self) -> Action:
        return self.moves[0].action

    @cached_property
    def values(self) -> dict[Argument, str]:
        return _values(self.action)

    @property
    def found_nothing(self) -> bool:
        return all(is_empty(move.observation) for move in self.moves)

    def was_shown(self, argument: Argument) -> bool:
        """Whether the value was first seen in an output, even one that is no step."""
        return _origin(self.moves[0], self.values[argument]) not in ("", INSTRUCTION, USER)

    def was_known(self, argument: Argument) -> bool:
        """Whether the run used the value though neither the request, the user nor an output had given it."""
        return argument in self.values and not _origin(self.moves[0], self.values[argument])

    def was_said(self, argument: Argument) -> bool:
        """Whether the user gave the value in a later turn."""
        return argument in self.values and _origin(self.moves[0], self.values[argument]) == USER


@dataclass(frozen=True, eq=False)
class Route:
    card: Card
    run: Run
    calls: dict[Key, Call]

    @property
    def failed(self) -> bool:
        return self.run.passed is False

    @property
    def changes(self) -> bool:
        """It did more than look things up."""
        return not all(call.action.is_lookup for call in self.calls.values())


def is_call(action: Action) -> bool:
    """A call of a tool that was made for the job, with a name for each argument. Reading a file is other work."""
    return action.has_named_arguments and not action.reads and all(slot.role != "value" for slot in action.slots[:1])


def is_call_work(card: Card) -> bool:
    """Its task was solved by such calls alone; or, if it never was, attempted by nothing else."""
    if card.best:
        return bool(card.trace) and all(is_call(move.action) for move in card.trace)
    return all(is_call(move.action) for run in card.runs for move in moves(run))


def may_have_stopped(card: Card) -> bool:
    """Whether the same request could have called for more: it has a condition, or a lookup found nothing."""
    return has_condition(card.instruction) or any(is_empty(move.observation) for move in card.trace[-1:])


def attempted(cards: Iterable[Card]) -> list[Card]:
    """Cards of unsolved tasks, each with the accepted calls of its fullest failed run as its trace.

    No outcome vouches for a failed run, so what only a tool's output called for is left out, as in an unscored one.
    """
    cards = list(cards)
    unscored = {"success": None, "score": None, "judged": None}
    tried = [
        run.model_copy(update=unscored | {"id": str(place)})
        for place, card in enumerate(cards)
        for run in own_failures(card.runs)[-_RUNS_PER_TASK:]
        if any(action_of(step).via_tool for step in run.steps)
    ]
    traces: dict[str | None, list[list[Move]]] = defaultdict(list)
    for run in without_dictated(tried):
        traces[run.id].append([move for move in moves(run) if is_call(move.action) and not move.refused])
    fullest = (max(traces[str(place)], key=lambda trace: len(_tools(trace)), default=[]) for place in range(len(cards)))
    return [replace(card, trace=trace, skeleton=_tools(trace)) for card, trace in zip(cards, fullest, strict=True)]


def routes_of(cards: Sequence[Card]) -> list[Route]:
    """The good runs of the solved tasks, and then the attempt at each unsolved one."""
    traces = [
        (card, run, essential(run, card.searching))
        for card in cards
        if card.best
        for run in [run for run in card.runs if run.passed == card.best.passed][-_RUNS_PER_TASK:]
    ]
    traces += [(card, card.runs[-1], card.trace) for card in attempted(card for card in cards if not card.best)]
    traces = [(card, run, _without_retries(trace)) for card, run, trace in traces]
    traces = [each for each in traces if each[2] and all(is_call(move.action) for move in each[2])]
    uses = _uses([each for each in traces if each[0].best] or traces)
    return [Route(card, run, _calls(trace, run.instruction, uses)) for card, run, trace in traces]


def _tools(trace: Sequence[Move]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(move.operation for move in trace))


def _without_retries(trace: Sequence[Move]) -> list[Move]:
    """A lookup that found nothing and was then put another way is no step."""
    last = {move.operation: place for place, move in enumerate(trace)}
    return [
        move
        for place, move in enumerate(trace)
        if not (move.action.is_lookup and is_empty(move.observation) and last[move.operation] > place)
    ]


def _uses(traces: Sequence[tuple[Card, Run, list[Move]]]) -> dict[str, int]:
    """The tools that are two or three steps: nearly every run calls them so often, and not for a result's items."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for card, _, trace in traces:
        for tool in _tools(trace):
            own = [move for move in trace if move.operation == tool]
            goes_through_items = card.is_conversation or any(
                origin not in ("", INSTRUCTION, USER) and slot.value not in own[0].action.text
                for move in own[1:]
                for slot, origin in zip(move.action.slots, move.origins, strict=True)
            )
            # One run does not show whether the count of its changes is fixed.
            is_open = goes_through_items or (len(traces) == 1 and not own[0].action.is_lookup)
            counts[tool][1 if is_open else len(own)] += 1
    usual = {tool: (*seen.most_common(1)[0], seen.total()) for tool, seen in counts.items()}
    return {tool: uses for tool, (uses, runs, total) in usual.items() if uses <= _MOST_USES and runs >= _USUAL * total}


def _calls(trace: Sequence[Move], request: str, uses: dict[str, int]) -> dict[Key, Call]:
    calls: dict[Key, Call] = {}
    counts, earlier, used = Counter[str](), list[tuple[Key, Move]](), set[Key]()
    for move in trace:
        counts[move.operation] += 1
        key = move.operation, min(counts[move.operation], uses.get(move.operation, 1)), ""
        if key in calls:
            calls[key] = replace(calls[key], moves=(*calls[key].moves, move))
        else:
            asked = {name: value for name, value in _values(move.action).items() if len(value) > 2}
            found = {
                name: _source(value, name[0], earlier, used)
                for name, value in asked.items()
                if _origin(move, value) != USER and not stated(request, value)
            }
            calls[key] = Call((move,), {name: source for name, source in found.items() if source})
            used.update(source.step for source in calls[key].sources.values())
        earlier.append((key, move))
    return calls


def _source(value: str, role: str, earlier: Sequence[tuple[Key, Move]], used: set[Key]) -> Source | None:
    """The first result with the value, unless one that no call has drawn on yet gave that value alone.

    The order matters most for addresses, which are all alike once they are scrubbed.
    """
    giving = [(step, move.observation) for step, move in earlier if gives(move.observation, value)]
    echoes = {step for step, move in earlier if not move.action.is_lookup and value in _values(move.action).values()}
    giving = [(step, result) for step, result in giving if step not in echoes]
    waiting = [(step, result) for step, result in giving if step not in used and gives_only(result, value)]
    for step, result in waiting or giving:
        field = field_of(result, value, role)
        return Source(step, field, tuple(fields(result).get(field, ())))
    return None


def _values(action: Action) -> dict[Argument, str]:
    values, counts = dict[Argument, str](), Counter[str]()
    for slot in action.arguments:
        values[slot.role, counts[slot.role]] = slot.value
        counts[slot.role] += 1
    return values


def _origin(move: Move, value: str) -> str:
    return next(
        (origin for slot, origin in zip(move.action.slots, move.origins, strict=True) if slot.value == value), ""
    )
