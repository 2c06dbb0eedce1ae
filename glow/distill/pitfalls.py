"""How failed runs differ from passing ones, as rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from glow.actions.refusals import is_outage
from glow.distill.traces import Move, asked_values, essential, moves, own_failures
from glow.distill.untrusted import reportable
from glow.distill.wording import clip, quotes, substitute, without_values
from glow.placeholders import placeholder
from glow.records import Run

_RUNS = 200
_USUAL = 0.9
_RECURRING = 0.1
_EXIT_CODE = re.compile(r"\Aexit code:? \d+\s*", re.I)


def pitfalls(runs: Sequence[Run], searching: frozenset[str], witnesses: int = 2) -> list[str]:
    """The commonest first. Each rests on at least `witnesses` failed runs."""
    passes = [run for run in runs if run.passed][-_RUNS:]
    failures = own_failures(runs)[-_RUNS:]
    if not passes or not failures:
        return []
    habits = _PassingHabits(passes, searching, lookups_count=len(passes) >= witnesses)
    seen = Counter(rule for run in failures for rule in dict.fromkeys(habits.breaches(run)))
    # What passing runs do about as often is no cause of failure.
    harmless = Counter(rule for run in passes for rule in set(habits.breaches(run)))
    by_topic: dict[str, str] = {}
    for (topic, rule), count in seen.most_common():
        often = count >= max(witnesses, _RECURRING * len(failures))
        if often and count / len(failures) > 1.5 * harmless[topic, rule] / len(passes):
            by_topic.setdefault(topic, rule)
    return list(by_topic.values())


def complaint(move: Move, run: Run) -> str:
    """The environment's refusal without the task's values, or nothing if the verifier said the same."""
    lines = _EXIT_CODE.sub("", move.observation.strip()).splitlines() or [""]
    line = reportable(lines[-1] if lines[0].startswith("Traceback") else lines[0], run)
    if quotes(line, run.feedback) or quotes(run.feedback, line):
        return ""
    values = {slot.value.lower(): placeholder(slot.role) for slot in move.action.slots if len(slot.value) > 2}
    names = " ".join(slot.role for slot in move.action.slots)  # Such as `order_id`, which looks like a value.
    return clip(without_values(substitute(line, values), unless_in=names), 14).replace('"', "'")


def only_in_failures(operation: str) -> str:
    """The warning against an operation that no pass used."""
    return f"`{operation}` was used only by runs that failed: be sure that the task calls for it."


def _refusal_rule(move: Move, run: Run) -> str:
    if is_outage(move.observation):
        return ""
    if len((said := complaint(move, run)).split()) > 2:
        return f'Check the arguments of `{move.operation}`: it was refused with "{said.rstrip(".")}".'
    return f"Check the arguments of `{move.operation}`: it was refused." if move.action.has_named_arguments else ""


def recoveries(runs: Sequence[Run]) -> list[str]:
    """The one step after which a refused action worked, in several tasks. It takes no outcome to see these."""
    tasks = defaultdict(set)
    for run in [run for run in runs if run.passed is not False][-_RUNS:]:
        tried = [move for move in moves(run) if move.action.can_be_set_up]
        for first, remedy, again in zip(tried, tried[1:], tried[2:], strict=False):
            mended = first.refused and not (remedy.refused or again.refused or remedy.action.edits)
            if mended and first.operation == again.operation != remedy.operation:
                tasks[f"If `{first.operation}` fails, use `{remedy.operation}` and try again."].add(run.task)
    return [rule for rule in sorted(tasks, key=lambda rule: -len(tasks[rule])) if len(tasks[rule]) > 1]


class _PassingHabits:
    """What nearly every passing run does. Without `lookups_count`, the passes are too few to say which are needed."""

    def __init__(self, passes: Sequence[Run], searching: frozenset[str], lookups_count: bool) -> None:
        self._searching = searching
        traces = [[move for move in essential(run, searching) if not move.searches] for run in passes]
        self._used = {move.operation for run in passes for move in moves(run)}
        self._needed = {move.operation for trace in traces for move in trace} - searching
        counts = [Counter(move.operation for move in trace) for trace in traces]
        shortest = min(traces, key=len)
        lookups = {move.operation for move in shortest if move.action.is_lookup}
        self._order = [
            operation
            for operation in dict.fromkeys(move.operation for move in shortest if move.action.has_name)
            if sum(operation in count for count in counts) >= _USUAL * len(traces)
            and (lookups_count or operation not in lookups)
        ]
        # `python` names no step, but the one line that every pass ran does.
        lines = {(move.operation, move.action.text) for trace in traces for move in trace if move.action.name_is_vague}
        forms = Counter(operation for operation, _ in lines)
        self._line = {operation: clip(text, 8) for operation, text in lines if forms[operation] == 1 < len(traces)}
        self._fewest = {name: min(count[name] for count in counts if name in count) for name in self._order}
        self._repeated = [name for name in reversed(self._order) if name not in lookups]
        places = [
            ((move.operation, slot.role), slot.stem.lower() in asked_values([move], run.instruction))
            for run, trace in zip(passes, traces, strict=True)
            for move in trace
            for slot in move.action.slots
        ]
        totals, asked = Counter(place for place, _ in places), Counter(place for place, named in places if named)
        self._named = {place for place, count in asked.items() if count >= max(2, _USUAL * totals[place])}

    def breaches(self, run: Run) -> Iterator[tuple[str, str]]:
        """Each rule that the run broke, with its topic: one rule on a topic is enough."""
        everything = [move for move in moves(run) if move.action.has_name and not self._is_browsing(move)]
        done = Counter[str]()
        before = {later: earlier for earlier, later in pairwise(self._order)}
        finishes = any([move.operation] == self._order[-1:] and not move.refused for move in everything)
        for move in everything:
            name = move.operation
            # A run that went on unhindered, and never got to the end, did not fail for its order.
            may_matter = (move.refused or finishes) and not move.action.is_lookup
            if (earlier := before.get(name)) and not done[earlier] and may_matter:
                yield "order", f"Do not `{name}` until `{self._line.get(earlier, earlier)}` has worked."
            elif wrong := self._wrong_value(move, run):
                rule = f"`{name}` only the {wrong} that the task names."
                yield wrong, f"Give {rule}" if move.action.has_named_arguments else rule
            elif move.refused and name in self._needed and (rule := _refusal_rule(move, run)):
                yield name, rule  # For a tool outside the procedure, it would read as advice to call that tool.
            elif not (move.refused or move.action.is_lookup or name in self._used or name in self._searching):
                yield name, only_in_failures(name)
            done[name] += not move.refused
        if self._order and everything:
            last = self._order[-1]
            # A run that was still searching ran out of steps, which no rule would have helped.
            gave_up = not everything[-1].refused and not (everything[-1].action.acts_in_a_world and self._searching)
            if short := next((name for name in self._repeated if 0 < done[name] < self._fewest[name]), ""):
                yield "end", f"Repeat `{short}` for every item that the task covers."
            elif gave_up and all(done[name] for name in self._order[:-1]) and not done[last]:
                yield "end", f"Do not stop before `{self._line.get(last, last)}` has worked."

    def _is_browsing(self, move: Move) -> bool:
        return move.action.reads and move.operation not in self._order

    def _wrong_value(self, move: Move, run: Run) -> str:
        asked = asked_values([move], run.instruction)
        named = (slot for slot in move.action.slots if (move.operation, slot.role) in self._named)
        return next((slot.role for slot in named if slot.stem.lower() not in asked), "")
