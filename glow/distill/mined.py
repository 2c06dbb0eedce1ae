"""The writer that needs no model."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from glow.config import WriterSettings
from glow.distill.budget import fit
from glow.distill.cards import Card
from glow.distill.families import Family
from glow.distill.masking import learn_masks
from glow.distill.pitfalls import pitfalls
from glow.distill.steps import shared_steps
from glow.distill.wording import PLACEHOLDER, clip, gist, obvious_values, quotes, substitute, without_values
from glow.procedure import Example, Procedure, one_line
from glow.records import as_text

_TASKS = 200
_PITFALLS = 3
_WORDINGS = 2
_SHORT_INSTRUCTION = 30


@dataclass(frozen=True)
class Writing:
    when: str
    procedure: Procedure
    example_tasks: list[str]


def mine(family: Family, settings: WriterSettings) -> Writing:
    founders = family.founders[:_TASKS]
    masks = learn_masks([*founders, *family.unsolved[:_TASKS]])
    masked = {card: masks.example(card.instruction, card.trace) for card in founders}
    when = _when(masked)
    acting = [card for card in founders if card.trace]
    examples = _examples({card: masked[card] for card in acting})[: settings.examples]
    if not acting:
        procedure = Procedure(when=when, steps=_shared_advice(founders) or _answer_form(founders))
    elif examples and 2 * sum(card.is_one_action for card in acting) > len(acting):
        # The example says it all, and a small model does worse with prose around it.
        procedure = Procedure(examples=[masked[card] for card in examples])
    else:
        steps = shared_steps(acting, masks) or shared_steps(acting[:1], masks)
        examples = examples[:1]
        rules = pitfalls(family.runs, acting[0].searching)[:_PITFALLS]
        procedure = Procedure(when=when, steps=steps, pitfalls=rules, examples=[masked[card] for card in examples])
    procedure = fit(procedure, settings.words)
    return Writing(when, procedure, [card.task for card in examples[: len(procedure.examples)]])


def _when(masked: dict[Card, Example]) -> str:
    """The commonest ways in which the family's tasks are worded."""
    wordings: dict[tuple[str, ...], list[str]] = {}
    for card, example in masked.items():
        wordings.setdefault(card.gist, []).append(_request(example.instruction))
    ranked = sorted(wordings.values(), key=len, reverse=True)
    shown = dict.fromkeys(Counter(texts).most_common(1)[0][0] for texts in ranked[:_WORDINGS])
    return "Tasks like " + " or ".join(f'"{text}"' for text in shown) + "."


def _request(instruction: str) -> str:
    """Of a long instruction, the first sentence that asks for something."""
    sentences = re.split(r"(?<=[.?!])\s+", one_line(instruction))
    asking = (
        text for text in sentences[:3] if re.search(r"\?|\b(want|need|like to|please|wish|hop(e|ing))\b", text, re.I)
    )
    request = next(asking, max(sentences[:3], key=len)) if len(instruction.split()) > 20 else one_line(instruction)
    return clip(without_values(request), 20).rstrip(".")


def _examples(masked: dict[Card, Example]) -> list[Card]:
    """One card for each form of the procedure, the commonest form first."""
    blanks = {card: len(set(PLACEHOLDER.findall(example.instruction))) for card, example in masked.items()}
    most = {card.gist: blanks[card] for card in sorted(masked, key=blanks.__getitem__)}
    forms: dict[tuple[str, ...], list[Card]] = {}
    for card, example in masked.items():
        # One that looked a value up by eye, or had two values coincide, would not carry over to other tasks.
        if card.is_one_action and blanks[card] == most[card.gist]:
            constants = re.findall(r"'[^'<]*'|\b\d+\b", example.actions[0])
            form = sorted([*card.trace[0].operation.split(), *constants])  # The order of two filters is no new form.
            forms.setdefault((*card.skeleton, *form), []).append(card)
        elif not card.is_one_action and len(card.instruction.split()) <= _SHORT_INSTRUCTION:
            forms.setdefault(card.skeleton, []).append(card)
    return [_typical(cards, masked) for cards in sorted(forms.values(), key=len, reverse=True)]


def _typical(cards: Sequence[Card], masked: dict[Card, Example]) -> Card:
    wordings = Counter(card.gist for card in cards)
    phrasings = Counter(masked[card].instruction for card in cards)
    routes = Counter(tuple(move.operation for move in card.trace) for card in cards)
    return max(
        cards,
        key=lambda card: (
            bool(card.best and card.best.passed),
            routes[tuple(move.operation for move in card.trace)],
            len({slot.value for move in card.trace for slot in move.action.slots}),
            len(PLACEHOLDER.findall(masked[card].instruction)),
            wordings[card.gist],
            phrasings[masked[card].instruction],
            -len(card.instruction) - len("".join(masked[card].actions)),
        ),
    )


def _shared_advice(cards: Sequence[Card]) -> list[str]:
    """The points of the tasks' own skills that several tasks make, or else those of the first."""
    notes = [points for card in cards if (points := _points(card))]
    counts = Counter(key for points in notes for key in {gist(point) for point in points})
    shared: dict[tuple[str, ...], str] = {}
    for point in (point for points in notes for point in points if counts[gist(point)] > 1):
        shared.setdefault(gist(point), point)
    return list(shared.values()) or (notes[0] if notes else [])


def _points(card: Card) -> list[str]:
    values = {value.lower(): "<value>" for value in obvious_values(card.instruction)}
    lines = (
        re.sub(r"^\s*([-*]|\d+[.)])\s+", "", line) for line in card.skill.splitlines() if line[:1] not in ("", "#")
    )
    return [
        substitute(line, values)
        for line in lines
        if line.strip() and not any(quotes(line, run.feedback) for run in card.runs)
    ]


def _answer_form(cards: Sequence[Card]) -> list[str]:
    """Where runs hold only answers, their form is all that carries over to another task."""
    answers = [card.best.answer for card in cards if card.best and card.best.answer is not None]
    if not answers:
        return []
    if all(isinstance(answer, dict) for answer in answers):
        keys = Counter(key for answer in answers if isinstance(answer, dict) for key in answer)
        shared = ", ".join(f"`{key}`" for key, count in keys.items() if count == len(answers))
        return [f"Answer with a JSON object{f' that has {shared}' if shared else ''}."]
    texts = [as_text(answer).strip() for answer in answers]
    forms = {
        r"-?\d+(\.\d+)?": "the number alone",
        r"\[.*\]": "a JSON array alone",
        r"\S+( \S+){0,2}": "the value alone",
    }
    return [f"Answer with {name}." for form, name in forms.items() if all(re.fullmatch(form, text) for text in texts)][
        :1
    ]
