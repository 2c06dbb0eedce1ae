"""A request's values for a prior's slots, found without a model.

Each stretch of the request that could be a value is scored for each slot: by whether it is of the slot's kind, and by
the words around it. The best pairs are taken first. Where two stretches suit a slot equally, it stays open.
A slot for names that is left may take an owner's, as in "Ada's order".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from pydantic import JsonValue

from glow.recall.descriptions import STOP_WORDS
from glow.recall.forms import DATES, DAYS, in_form
from glow.recall.kinds import EDGE, VALUE, Lexicon, Profile, SlotProfile, neighbours, shape
from glow.records import as_text
from glow.text.words import FILL, QUOTES, in_ascii

_READ = 2000
"""Characters of a request that are searched for values."""
_LONGEST_VALUE = 1000
_KNOWN, _QUOTED, _NEW, _FOREIGN = 3.0, 2.5, 1.0, 0.0
"""How well a value fits a slot: one of its kind; in quotes, as its own were; unknown; or known only in other kinds."""
_ENOUGH = 1.7
_TELLING = 0.55
"""What the neighbours must add for one of several quotations to be chosen."""
_TIE = 0.15
_MISSING, _LEFT_OVER = 0.6, 0.4
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_SIGN = re.compile(r"(?<![\w.-])(-\.?|\.)\Z")
_NO_VALUES = {*STOP_WORDS.split(), *DAYS}
"""Words that stand where a value would, and need more than that to be taken for one."""


class _Stretch(NamedTuple):
    first: int
    last: int
    value: tuple[str, ...]
    source: str
    """How it was found: "known", "quoted", "date", "new" or "framed"."""
    around: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Binding:
    values: dict[str, str]
    missing: float = 0
    """Of the values that the prior's members state, the share that the request does not."""
    left_over: bool = False
    """The request has a value that the library knows, and that the prior has no slot for."""

    @property
    def fit(self) -> float:
        """The factor for the prior's confidence. It is 1 where nothing counts against it."""
        return (1 - _MISSING * self.missing) * (1 - _LEFT_OVER * self.left_over)


class Reading:
    """A request, with the stretches of it that could be values. It can be bound to several priors."""

    def __init__(self, lexicon: Lexicon, instruction: str, input: JsonValue = None) -> None:
        self._lexicon, self._fields = lexicon, input if isinstance(input, dict) else {}
        self.text = (f"{instruction}\n{input}" if isinstance(input, str) else instruction)[:_READ]
        self._is_cut = len(self.text) == _READ
        self._plain = in_ascii(self.text)
        self._tokens = lexicon.tokens(self.text)
        self._words = [token.word for token in self._tokens]
        self._frame = lexicon.frame(self._tokens)
        whole = [*self._quotations(), *self._dates()]
        self._quotes = sum(stretch.source == "quoted" for stretch in whole)
        self._closed = {at for stretch in whole for at in range(stretch.first, stretch.last)}
        """The tokens inside quotations and dates, which are taken whole or not at all."""
        known = [
            self._stretch(first, last, "known")._replace(value=value)
            for first, last, value in lexicon.known_values(self._tokens)
        ]
        self._known = [each for each in known if self._closed.isdisjoint(range(each.first, each.last))]
        self._bindings: dict[Profile, Binding] = {}
        self._stretches = [*whole, *self._known, *self._unknown()]

    def bind(self, profile: Profile) -> Binding:
        if profile not in self._bindings:
            self._bindings[profile] = self._bind(profile)
        return self._bindings[profile]

    def _bind(self, profile: Profile) -> Binding:
        offers = sorted(
            (
                (score, place, stretch)
                for place, slot in enumerate(profile.slots)
                for stretch in (*self._stretches, *self._framed(slot), *self._enclosed(slot))
                if (score := self._score(slot, stretch)) >= _ENOUGH
            ),
            key=lambda offer: -offer[0],
        )
        taken: dict[str, _Stretch] = {}
        values: dict[str, str] = {}
        undecided = set[int]()
        for score, place, stretch in offers:
            slot = profile.slots[place]
            if slot.name in taken or place in undecided or not _is_free(slot, stretch, taken):
                continue
            if any(
                at == place and score - other_score < _TIE and _differ(other, stretch) and _is_free(slot, other, taken)
                for other_score, at, other in offers
            ):
                undecided.add(place)
            elif (value := self._value(slot, stretch)) is not None:
                taken[slot.name], values[slot.name] = stretch, value
        for slot in profile.slots:
            is_open = slot.name not in taken and not undecided and slot.name not in self._fields
            if is_open and (owner := self._owner(slot, profile, taken)) and (value := self._value(slot, owner)):
                taken[slot.name], values[slot.name] = owner, value
        used = {at for stretch in taken.values() for at in range(stretch.first, stretch.last)}
        unread = sum(self._has_a_stand_in(slot, taken) for slot in profile.slots if slot.name not in taken)
        missing = profile.least - len({stretch[:2] for stretch in taken.values()}) - max(len(undecided), unread)
        left_over = not undecided and any(
            used.isdisjoint(range(each.first, each.last)) and VALUE in self._frame[each.first : each.last]
            for each in self._known
        )
        given = self.named([slot.name for slot in profile.slots if slot.name not in values])
        return Binding(
            values | given, max(0, missing - len(given)) / max(1, profile.least), left_over and not profile.has_spare
        )

    def named(self, slots: list[str]) -> dict[str, str]:
        """The values that the input has under these slots' own names."""
        given = ((slot, self._fields.get(slot)) for slot in slots)
        texts = {slot: as_text(value) for slot, value in given if isinstance(value, str | int | float)}
        return {slot: text for slot, text in texts.items() if _is_usable(text)}

    def _score(self, slot: SlotProfile, stretch: _Stretch) -> float:
        if (stretch.source == "date") != slot.is_date:
            return 0
        first, last, value, source, around = stretch
        context = sum([slot.weights.get(pair, 0) for pair in around])
        if source == "date":
            return _KNOWN + context
        owners = self._lexicon.owners.get(value, ())
        if value in slot.values or not slot.kin.isdisjoint(owners):
            # A known value may be only a part of this request's, as a first name is of a full one.
            is_part = source != "quoted" and VALUE in (around[0][1], around[2][1])
            is_a_word = source == "known" and VALUE not in self._frame[first:last]
            if is_a_word and value not in slot.values:
                return 0
            return _KNOWN + context + 0.3 * (value in slot.values) + 0.2 * min(len(value), 4) - is_part - 2 * is_a_word
        if source == "quoted" and slot.quoted:
            return _QUOTED + context if context >= _TELLING or self._quotes == 1 else 0
        is_framed = around[0] in slot.neighbours and around[2] in slot.neighbours
        if source == "framed":
            looks_right = not slot.takes_names or self._stated(stretch).istitle()
            return _NEW + context + 0.5 if looks_right and slot.quoted < slot.uses and not owners else 0
        if shape(value) not in slot.kind.shapes or len(value) > slot.kind.longest + (3 if slot.is_open else 1):
            return 0
        if owners or (slot.quoted == slot.uses and source != "quoted"):
            may_be_own = slot.is_open or not (owners or _NO_VALUES.issuperset(value))
            return _FOREIGN + context if is_framed and may_be_own else 0
        # A word is told from other new words by its neighbours alone. An address or a code speaks for itself.
        is_a_name = slot.takes_names and first > 0 and self._stated(stretch).istitle()
        return _NEW + context + (not shape(value) <= {"word", "number"}) + 0.5 * is_a_name - 0.4 * (not is_framed)

    def _has_a_stand_in(self, slot: SlotProfile, taken: dict[str, _Stretch]) -> bool:
        """An id or an address stands just where members had a name. It may need another call, so it is not bound."""
        return slot.is_open and any(
            each.source == "new"
            and shape(each.value) <= {"code", "address", "number"}
            and slot.neighbours.issuperset(each.around[:3])
            and _is_free(slot, each, taken)
            for each in self._stretches
        )

    def _owner(self, slot: SlotProfile, profile: Profile, taken: dict[str, _Stretch]) -> _Stretch | None:
        """A name before "'s" needs no telling neighbours, if it is the only name and only this slot takes one."""
        if not slot.has_only_names or sum(other.has_only_names for other in profile.slots) > 1:
            return None
        capitals = [
            at
            for at, token in enumerate(self._tokens)
            if self.text[token.start].isupper() and (at or self._frame[at] == VALUE)
        ]
        if len(capitals) != 1 or self._has_a_stand_in(slot, taken) or capitals[0] in self._closed:
            return None
        stretch = self._stretch(capitals[0], capitals[0] + 1, "new")
        owns = _POSSESSIVE.match(self.text, self._tokens[stretch.first].end) and self._frame[stretch.first] == VALUE
        is_new = stretch.value not in self._lexicon.owners and stretch.value[0] not in _NO_VALUES
        return stretch if owns and is_new and _is_free(slot, stretch, taken) else None

    def _stated(self, stretch: _Stretch) -> str:
        return self.text[self._tokens[stretch.first].start : self._tokens[stretch.last - 1].end]

    def _value(self, slot: SlotProfile, stretch: _Stretch) -> str | None:
        stated = self._stated(stretch)
        if (self._is_cut and stretch.last == len(self._tokens)) or not _is_usable(stated):
            return None
        start = self._tokens[stretch.first].start
        if shape(stretch.value) == {"number"} and (sign := _SIGN.search(self.text[max(0, start - 3) : start])):
            return sign[0] + stated  # The tokens lack it, and "-5" is not 5.
        if stretch.source == "known" and list(stretch.value) != self._words[stretch.first : stretch.last]:
            stated = stated[: len(stretch.value[0])]  # The request has the plural.
        if not slot.form and stretch.source == "known" and stretch.value in slot.values:
            return slot.kind.spellings.get(stretch.value, stated)
        return in_form(stated, slot.form)

    def _stretch(self, first: int, last: int, source: str) -> _Stretch:
        return _Stretch(first, last, tuple(self._words[first:last]), source, neighbours(self._frame, first, last))

    def _quotations(self) -> Iterator[_Stretch]:
        """The outermost ones. An apostrophe has a letter on both sides."""
        opened: list[int] = []
        for at, (word, start, end) in enumerate(self._tokens):
            if word in QUOTES:
                before, after = self._plain[start - 1 : start] or " ", self._plain[end : end + 1] or " "
                is_unspaced = before in f"{FILL}," and not (opened or self.text[start - 1].isascii())
                if (before.isspace() or before in "([:=" or is_unspaced) and not after.isspace():
                    opened.append(at)
                elif opened and not after.isalnum() and (first := opened.pop() + 1) < at and not opened:
                    yield self._stretch(first, at, "quoted")

    def _dates(self) -> Iterator[_Stretch]:
        for found in DATES.finditer(self._plain):
            inside = [at for at, token in enumerate(self._tokens) if found.start() <= token.start < found.end()]
            if inside and self._tokens[inside[-1]].end == found.end():
                yield self._stretch(inside[0], inside[-1] + 1, "date")

    def _unknown(self) -> Iterator[_Stretch]:
        """Runs of words that no request of the library is worded with, split where the sort of token changes."""

        def sort(at: int) -> frozenset[str] | None:
            return shape([self._words[at]]) if self._frame[at] == VALUE and at not in self._closed else None

        for kind, group in groupby(range(len(self._words)), key=sort):
            if kind:
                places = list(group)
                yield self._stretch(places[0], places[-1] + 1, "new")

    def _framed(self, slot: SlotProfile) -> Iterator[_Stretch]:
        """For free text, such as a title: all between the words that came before and after it in a member."""
        if not slot.is_open or slot.kind.longest < 2:
            return
        frame = [*self._frame, EDGE]
        for first in range(1, len(self._frame)):
            if frame[first - 1] != VALUE and ("before", frame[first - 1]) in slot.neighbours:
                ends = range(first + 1, min(len(frame), first + slot.kind.longest + 4))
                last = next((at for at in ends if frame[at] != VALUE and ("after", frame[at]) in slot.neighbours), 0)
                if last and frame[last - 1] == VALUE and self._closed.isdisjoint(range(first, last)):
                    yield self._stretch(first, last, "framed")

    def _enclosed(self, slot: SlotProfile) -> Iterator[_Stretch]:
        """Without spaces, a dictionary finds common words inside a name. Two words on each side show where it ends."""
        first = None
        for at in range(len(self._frame) + 1) if FILL in self._plain else ():
            _, before, _, after = neighbours(self._frame, at, at)
            if first is not None and after in slot.neighbours:
                if at - first <= 2 * slot.kind.longest + 4:
                    yield self._stretch(first, at, "framed")
                first = None
            if before in slot.neighbours and before[-1] != VALUE:
                first = at


def _is_free(slot: SlotProfile, stretch: _Stretch, taken: dict[str, _Stretch]) -> bool:
    """Two slots share words only where members did so, or where no member had both."""
    return all(
        stretch[:2] == other[:2] and (name in slot.twins or name not in slot.rivals)
        for name, other in taken.items()
        if other.first < stretch.last and stretch.first < other.last
    )


def _differ(one: _Stretch, other: _Stretch) -> bool:
    return one.value != other.value and (one.last <= other.first or other.last <= one.first)


def _is_usable(value: str) -> bool:
    """A backtick would end the code that the value stands in."""
    return 0 < len(value.strip()) <= _LONGEST_VALUE and "`" not in value
