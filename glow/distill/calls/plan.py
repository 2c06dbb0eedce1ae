"""Which steps a family's routes make, in which order, and when each is taken."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from glow.distill.calls.routes import Call, Route
from glow.distill.calls.stated import asks_for_all, has_condition, name_words
from glow.distill.file_steps import Key
from glow.distill.shared_steps import common_order
from glow.distill.wording import mentions
from glow.records.blocks import ORDINALS, REQUEST_SAYS

_KEPT_SHARE, _REQUIRED_SHARE = 0.2, 0.75
_WITNESSES = 2
_TELLING_SHARE = 0.9


@dataclass(frozen=True)
class PlannedStep:
    key: Key
    routes: list[Route]
    """Those that show best how it is taken."""
    model: Call
    """The call whose arguments it is written with."""
    optional: bool
    condition: str
    """When it is taken, in words. Empty where the runs do not tell."""

    @property
    def calls(self) -> list[Call]:
        return [route.calls[self.key] for route in self.routes]

    @property
    def loops(self) -> bool:
        """It is taken for item after item. Where every lookup found just one, only the requests can tell."""
        repeated = sum(len(call.moves) > 1 for call in self.calls)
        once = [call for call in self.calls if len(call.moves) == 1]
        picked = sum(all(len(source.choices) != 1 for source in call.sources.values()) for call in once)
        if not repeated and not picked:
            return any(asks_for_all(route.run.instruction) for route in self.routes)
        return repeated > picked

    @property
    def is_unproven(self) -> bool:
        """Only failed runs took it."""
        return self.routes[0].failed


def plan(routes: Sequence[Route]) -> list[PlannedStep]:
    """A pass that found nothing to do shows when to stop. The way is shown by the runs that went on."""
    good = [route for route in routes if not route.failed]
    models = _models(routes)
    takers: dict[Key, list[Route]] = defaultdict(list)
    for route in models:
        for key in route.calls:
            takers[key].append(route)
    witnesses = _WITNESSES if models[0].failed else min(_WITNESSES, _tasks(models))
    usual = {key for key, own in takers.items() if len(own) >= _KEPT_SHARE * len(models) and _tasks(own) >= witnesses}
    # Which lookup a task needs may depend on its words, and then the few runs that went on may not show them all.
    looked_up = dict.fromkeys(key for route in routes for key, call in route.calls.items() if call.action.is_lookup)
    cues = {key: cue for key in looked_up if (cue := _cue(key, routes))}
    usual |= {key for key in looked_up if good and all(key in route.calls for route in good)}
    kept = (usual | set(cues)) or set((good or models)[0].calls)
    order = common_order([[route.calls for route in tier] for tier in (models, routes)], kept)
    steps = []
    for place, key in enumerate(order):
        taking = [route for route in routes if key in route.calls]
        passing = [route for route in taking if not route.failed]
        shown = [route for route in passing if route in models] or passing or takers[key] or taking
        condition = f'{REQUEST_SAYS}"{cues[key]}"' if key in cues else _condition(key, order[:place], routes)
        # A run that stopped early says nothing against a lookup, but each one skipped a change.
        among = models if taking[0].calls[key].action.is_lookup or not good else good
        among = _without_those_that_knew(key, among)
        is_rare = not (good and len(passing) == len(good)) and sum(
            key in route.calls for route in among
        ) < _REQUIRED_SHARE * len(among)
        steps.append(PlannedStep(key, shown, _model(key, shown, taking), is_rare or bool(condition), condition))
    return steps


def tool_of(key: Key, routes: Sequence[Route], steps: Sequence[Key]) -> str:
    """How a note refers to a step."""
    name = next(route.calls[key].action.name for route in routes if key in route.calls)
    is_repeated = sum(step[0] == key[0] for step in steps) > 1
    return f"the {ORDINALS[key[1] - 1]} `{name}`" if is_repeated else f"`{name}`"


def _without_those_that_knew(key: Key, routes: Sequence[Route]) -> list[Route]:
    """A run may skip a step because an earlier attempt told it the result. A new task has no earlier attempt."""
    calls = [item for route in routes for item in route.calls.items()]
    fed = {(later, each) for later, call in calls for each, source in call.sources.items() if source.step == key}

    def knew(route: Route) -> bool:
        return any(later in route.calls and route.calls[later].was_known(argument) for later, argument in fed)

    return [route for route in routes if key in route.calls or not knew(route)]


def _model(key: Key, shown: Sequence[Route], taking: Sequence[Route]) -> Call:
    """A call with the commonest set of arguments, or with more where leaving them out failed more often."""
    passes, failures = (
        Counter(frozenset(route.calls[key].values) for route in side)
        for side in (shown, [route for route in taking if route.failed and route not in shown])
    )
    usual = max(passes, key=lambda shape: (passes[shape], len(shape)))
    fuller = (shape for shape in passes if shape >= usual)
    best = max(fuller, key=lambda shape: passes[shape] / (passes[shape] + failures[shape] + 1))
    return next(route.calls[key] for route in shown if route.calls[key].values.keys() == best)


def _models(routes: Sequence[Route]) -> list[Route]:
    """The routes that show the whole way. Failed ones stand in only where no good one changed anything."""
    good = [route for route in routes if not route.failed]
    changing = [route for route in good if route.changes]
    if changing:
        stopped = [route for route in good if not route.changes and _stopped(route)]
        return [route for route in good if route not in stopped]
    tried = [route for route in routes if route.changes]
    if _tasks(tried) >= _WITNESSES and all(map(_stopped, good)):
        return tried
    return good or list(routes)


def _stopped(route: Route) -> bool:
    is_conditional = has_condition(route.run.instruction) and not route.card.is_conversation
    return is_conditional or [*route.calls.values()][-1].found_nothing


def _tasks(routes: Sequence[Route]) -> int:
    return len({route.run.task for route in routes})


def _cue(key: Key, routes: Sequence[Route]) -> str:
    """The words of the tool's name that requests have if, and only if, their runs call it."""
    taking = [route for route in routes if key in route.calls]
    others = [route for route in routes if key not in route.calls]
    if min(_tasks(taking), _tasks(others)) < _WITNESSES or any(route.card.is_conversation for route in routes):
        return ""

    def share(word: str, among: Sequence[Route]) -> float:
        return sum(mentions(route.run.instruction, word) for route in among) / len(among)

    words = name_words(taking[0].calls[key].action.name)
    telling = [word for word in words if min(share(word, taking), 1 - share(word, others)) >= _TELLING_SHARE]
    return " ".join(telling).lower()


def _condition(key: Key, earlier: Sequence[Key], routes: Sequence[Route]) -> str:
    """By contrast between the good runs that took the step and those that did not, or by the requests' "if"."""
    good, taking = [route for route in routes if not route.failed], [route for route in routes if key in route.calls]
    lookups = [
        step for step in earlier if any(step in route.calls and route.calls[step].action.is_lookup for route in taking)
    ]
    took, skipped = ([route for route in good if (key in route.calls) == side] for side in (True, False))
    for step in reversed(lookups):
        if all(step in route.calls for route in good):
            went_on, held_back = ({route.calls[step].found_nothing for route in side} for side in (took, skipped))
            if len(went_on) == len(held_back) == 1 and went_on != held_back:
                return f"{tool_of(step, taking, earlier)} found {'nothing' if True in went_on else 'something'}"
    asked = sum(has_condition(route.run.instruction) and not route.card.is_conversation for route in routes)
    if lookups and not taking[0].calls[key].action.is_lookup and 2 * asked > len(routes):
        return "the request's condition holds"
    return ""
