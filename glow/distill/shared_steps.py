"""The ordered steps that a family's passing runs share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from glow.actions import parse
from glow.distill.cards import Card
from glow.distill.file_steps import Key, brief, editing_keys, main_steps
from glow.distill.masking import Masks
from glow.distill.traces import INSTRUCTION, USER, Move, essential, moves
from glow.distill.wording import clip
from glow.placeholders import PLACEHOLDER, unnumbered
from glow.records import Run
from glow.records.blocks import EACH, PriorStep

_KEPT_SHARE = 0.2
_REQUIRED_SHARE = 0.75
_TASKS = 100
_RUNS_PER_TASK = 4
_CALL_CHARACTERS = 90
_CHOICES = 4


@dataclass(frozen=True)
class _Use:
    task: str
    move: Move
    text: str
    calls: int
    """How many different calls of the operation its run made."""


def shared_steps(cards: Sequence[Card], masks: Masks, failures: Sequence[Run] = ()) -> list[PriorStep]:
    """Failures add only searches: one that let a shared step work is sound, whatever went wrong afterwards."""
    acting, searching = cards[:_TASKS], cards[0].searching
    paths = [_path(run, searching, masks) for card in acting for run in _good_runs(card)]
    failed = [_path(run, searching, masks) for run in failures[-_TASKS:]] if searching else []
    uses: dict[Key, list[_Use]] = defaultdict(list)
    for key, use in (item for path in paths for item in path.items()):
        uses[key].append(use)
    witnesses = min(2, len({card.task for card in acting}))
    kept = {
        key: found
        for key, found in uses.items()
        if len(found) >= _KEPT_SHARE * len(paths) and len({use.task for use in found}) >= witnesses
    }
    # A search that is seldom needed stays, since its step cannot then be taken without it.
    for key, use in (item for path in [*paths, *failed] for item in path.items()):
        if key[0] in searching and (key[2], key[1], "") in kept and PLACEHOLDER.search(use.text):
            kept.setdefault(key, uses[key] or [use])
    order = common_order([paths, failed], set(kept))
    texts = {key: _form(kept[key]) for key in order}
    if any(use.move.action.edits or use.move.action.reads for key in order for use in kept[key]):
        texts = {key: brief(text, kept[key][0].move) for key, text in texts.items()}
        order = main_steps(texts, {key: len(uses[key]) / len(paths) for key in order}, _REQUIRED_SHARE)
    steps = []
    for key in order:
        required = len(uses[key]) >= _REQUIRED_SHARE * len(paths)
        notes = _notes(kept[key])
        if required and key[2]:
            notes += _search_note(kept[key], texts[key], texts.get((key[2], key[1], ""), ""))
        steps.append(PriorStep(text=f"`{texts[key]}`", notes=", ".join(notes), optional=not required))
    return steps


def _good_runs(card: Card) -> list[Run]:
    if card.best and card.edits and card.best.passed is None:
        return [card.best]  # The same words may have asked for other work in another repository.
    return [run for run in card.runs if card.best and run.passed == card.best.passed][-_RUNS_PER_TASK:]


def _path(run: Run, searching: frozenset[str], masks: Masks) -> dict[Key, _Use]:
    trace = essential(run, searching)
    texts = masks.example(run.instruction, trace, numbered=False).actions
    calls = Counter(operation for operation, _ in {(m.operation, m.action.text) for m in moves(run) if not m.refused})
    keys = editing_keys(trace) if any(move.action.edits for move in trace) else _keys(trace)
    path: dict[Key, _Use] = {}
    for index, (key, move, text) in enumerate(zip(keys, trace, texts, strict=True)):
        if move.searches and not move.action.is_purpose_built:
            served = next(later for later, step in zip(keys[index:], trace[index:], strict=True) if not step.searches)
            key = move.operation, served[1], served[0]
        path.setdefault(key, _Use(run.task, move, text, calls[move.operation]))
    return path


def _keys(trace: Sequence[Move]) -> list[Key]:
    counts, keys = Counter[str](), list[Key]()
    for move in trace:
        # A tool that is called for each of several items is one step.
        counts[move.operation] += 1
        keys.append((move.operation, 1 if move.action.takes_one_item else counts[move.operation], ""))
    return keys


def common_order(tiers: Sequence[Sequence[Iterable[Key]]], kept: set[Key]) -> list[Key]:
    """The first tier's commonest order, with each further step where its own run had it."""
    order: list[Key] = []
    for paths in tiers:
        sequences = Counter(tuple(key for key in path if key in kept) for path in paths).most_common()
        for sequence, _ in sorted(sequences, key=lambda pair: len(pair[0]) == 1):  # One step alone shows no order.
            for index, key in enumerate(sequence):
                if key not in order:
                    after = max((order.index(earlier) + 1 for earlier in sequence[:index]), default=0)
                    served = key[2], key[1], ""
                    order.insert(min(after, order.index(served)) if served in order else after, key)
    return order


def _form(uses: Sequence[_Use]) -> str:
    # Of the common forms, the one with the most placeholders assumes the least about which values coincide.
    forms = Counter(use.text for use in uses).most_common()
    text = max(
        (form for form, count in forms if 2 * count >= forms[0][1]),
        key=lambda form: len(set(PLACEHOLDER.findall(form))),
    )
    move = next(use.move for use in uses if use.text == text)
    if move.action.has_named_arguments and len(text) > _CALL_CHARACTERS:
        text = move.action.outline
    elif move.action.takes_one_item:
        text = unnumbered(text)  # The step stands for every call, not for the second.
    return clip(text, 60)


def _notes(uses: Sequence[_Use]) -> list[str]:
    def mostly(count: int) -> bool:
        return 2 * count > len(uses)

    notes = []
    move = uses[0].move
    if move.action.has_named_arguments:
        sources = Counter(
            pair
            for use in uses
            for pair in {
                (slot.role, origin)
                for slot, origin in zip(use.move.action.slots, use.move.origins, strict=True)
                if len(slot.value) > 2
            }
        )
        found = sorted(
            pair
            for pair, count in sources.items()
            if mostly(count) and pair[1] not in ("", INSTRUCTION, move.operation)
        )
        roles = defaultdict(list)
        for role, origin in sorted(found, key=lambda pair: not pair[0].endswith("id"))[:3]:
            roles["the user" if origin == USER else f"`{origin}`"].append(role)
        if roles:
            notes.append(
                "with " + "; ".join(f"{' and '.join(names[:2])} from {source}" for source, names in roles.items())
            )
        notes += choices([use.move for use in uses], " ".join(use.text for use in uses))
        if mostly(sum(use.calls > 1 for use in uses)):
            notes.append(EACH)
    if mostly(sum(use.move.consented for use in uses)):
        notes.append("after the user agrees")
    return notes


def choices(calls: Sequence[Move], shown: str) -> list[str]:
    """The spelling of an argument that takes one of a few codes, which the task's words would not give."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for call in calls:
        for slot in call.action.slots:
            values[slot.role][slot.value] += 1
    return [
        f"{role} such as {' or '.join(f'`{value}`' for value in sorted(seen))}"
        for role, seen in values.items()
        if len(seen) <= _CHOICES
        and seen.total() >= 2 * len(seen)
        and all(re.fullmatch(r"[a-z]+(_[a-z]+)*", value) for value in seen)
        and any("_" in value and value not in shown for value in seen)
    ][:2]


def _search_note(uses: Sequence[_Use], text: str, served: str) -> list[str]:
    """Where the task does not say which to pick, the agent has to try them."""
    own = PLACEHOLDER.findall(text)
    if not own or 4 * sum(INSTRUCTION not in use.move.origins for use in uses) < len(uses):
        return []
    sought = next((slot.stem for slot in parse(served).slots if slot.value not in own), "")
    return [f"trying each to find {sought}" if sought else "trying each in turn"]
