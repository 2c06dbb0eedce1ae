"""What a library's members show of its slots: the kind of value that each takes, and the words around it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from glow.placeholders import PLACEHOLDER, slots_in, unnumbered
from glow.recall.forms import DATE, singular
from glow.records import Member, Prior
from glow.records.blocks import EXAMPLE
from glow.records.priors import Mention
from glow.text.words import FILL, QUOTES, in_ascii, is_attached, word_count, word_spans

MEMBERS = 200
"""How many of a family's members teach binding."""
EDGE, VALUE = "|", "<>"
"""Among a slot's neighbours: an end of a sentence, and a word that is not the library's own."""

_ALL_MEMBERS = 40_000
_WORD = r"\w+(?:[-./:@+]\w+)*"
_TOKEN = re.compile(rf"{_WORD}|[^\w\s]")
_QUOTED = re.compile(r'"([^"\n]+)"')
_SHORT_VALUE = rf"({_WORD}(?: {_WORD}){{0,2}}?|[^\x00-\x7f]{{1,24}}?)"
_NEIGHBOUR_WEIGHTS = {("before", 1): 1.0, ("before", 2): 0.6, ("after", 1): 0.8, ("after", 2): 0.5}
_KIN, _OPEN = 0.5, 0.3
_STOPS = ".?!\u3002\uff1f\uff01"
_SHORT_WORDS, _PHRASE = 4, 3


class Token(NamedTuple):
    word: str
    """In lower case."""
    start: int
    end: int


def tokens(text: str, cuts: Iterable[int] = ()) -> list[Token]:
    return [Token(text[start:end].lower(), start, end) for start, end in word_spans(text, _TOKEN, cuts)]


def _member_tokens(member: Member) -> list[Token]:
    return tokens(member.instruction, _edges(member))


def _edges(member: Member) -> list[int]:
    return sorted({edge for mention in member.mentions for edge in (mention.start, mention.end)})


def _wording_runs(member: Member) -> Iterator[str]:
    """What it has between its values in a script whose words touch, where that is long enough to be known again."""
    text = member.instruction
    for start, end in pairwise([0, *_edges(member), len(text)]) if is_attached(text) else ():
        if not any(mention.start <= start < mention.end for mention in member.mentions):
            runs = re.finditer(f"{FILL}{{{_PHRASE},}}", in_ascii(text[start:end]))
            yield from (text[start + run.start() : start + run.end()] for run in runs)


def shape(words: Iterable[str]) -> frozenset[str]:
    """The sorts of token that a value is made of."""
    return frozenset(map(_sort, words))


@lru_cache(16_384)
def _sort(word: str) -> str:
    if not word[0].isalnum() and word[0] != "_":
        return "mark"
    if "@" in word:
        return "address"
    if re.fullmatch(r"[\d.]+", word):
        return "number"
    return "code" if re.search(r"[\d./_]", word) else "word"


@dataclass
class Kind:
    """The values that slots of one name have taken, in any family."""

    values: Counter[tuple[str, ...]] = field(default_factory=Counter)
    spellings: dict[tuple[str, ...], str] = field(default_factory=dict)
    shapes: set[frozenset[str]] = field(default_factory=set)
    longest: int = 0
    neighbours: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def novelty(self) -> float:
        """About how likely the next value is to be a new one: the share that came only once (Good-Turing)."""
        return sum(count == 1 for count in self.values.values()) / max(1, self.values.total())


@dataclass
class SlotProfile:
    """One slot of one prior."""

    name: str
    kind: Kind
    uses: int = 0
    quoted: int = 0
    forms: Counter[str] = field(default_factory=Counter)
    values: set[tuple[str, ...]] = field(default_factory=set)
    neighbours: set[tuple[str, ...]] = field(default_factory=set)
    weights: dict[tuple[str, ...], float] = field(default_factory=dict)
    """What each neighbour says for a value, or against it."""
    twins: set[str] = field(default_factory=set)
    """Slots that took the same words of a request."""
    rivals: set[str] = field(default_factory=set)
    """Slots that took other words of one."""
    kin: set[str] = field(default_factory=set)
    """The kinds whose values it takes too."""
    is_open: bool = False
    """It often takes a value that no run had."""
    takes_names: bool = False
    """Requests gave its values capitals."""
    has_only_names: bool = False
    """Each of its own values, of which there are several, was a capitalised name."""
    case: str = ""
    """The form of a value that runs only ever copied: the case that all of its kind have."""

    @cached_property
    def form(self) -> str:
        respelled = sorted(filter(None, self.forms), key=lambda form: (form.count(" "), self.forms[form]))
        return respelled[-1] if respelled else self.case

    @cached_property
    def is_date(self) -> bool:
        return self.form.startswith(DATE)


@dataclass(eq=False)
class Profile:
    """What binding needs to know of one prior."""

    slots: list[SlotProfile]
    least: int
    """How many different values nearly all of its members state."""
    has_spare: bool
    """Its members may hold known values outside their mentions, so one more says nothing against it."""


class Lexicon:
    """A library's values, and the words that its requests have around them."""

    def __init__(self, priors: Sequence[Prior]) -> None:
        self.kinds: dict[str, Kind] = defaultdict(Kind)
        self.owners: dict[tuple[str, ...], set[str]] = defaultdict(set)
        """For each known value, its kinds."""
        self._most = max(2, min(MEMBERS, _ALL_MEMBERS // max(1, len(priors))))
        teaching = priors if any(prior.members and "<" in prior.text for prior in priors) else []
        read = [(member, _member_tokens(member)) for prior in teaching for member in self._known(prior)]
        outside, inside = Counter[str](), Counter[str]()
        for member, found in read:
            for token in found:
                within = any(mention.start <= token.start < mention.end for mention in member.mentions)
                (inside if within else outside)[token.word] += 1
        self.wording = frozenset(word for word, count in outside.items() if count > inside[word])
        """The words that belong to requests, and not to their values."""
        for member, found in read:
            for mention, first, last in _places(member, found):
                kind, value = self.kinds[kind_of(mention.slot)], value_key(found[first:last], mention.form)
                kind.values[value] += 1
                kind.spellings[value] = member.instruction[mention.start : mention.end]
                kind.shapes.add(shape(value))
                kind.longest = max(kind.longest, len(value))
                kind.neighbours.update(neighbours(self.frame(found), first, last))
                self.owners[value].add(kind_of(mention.slot))
        self.lengths: dict[str, set[int]] = defaultdict(set)
        """By its first word, the lengths of the known values."""
        for value in self.owners:
            self.lengths[value[0]].add(len(value))
        self._runs: dict[str, list[str]] = defaultdict(list)
        """By their first letters, the members' `_wording_runs`, the longest first."""
        for run in sorted({run for member, _ in read for run in _wording_runs(member)}, key=len, reverse=True):
            self._runs[run[:_PHRASE]].append(run)

    def tokens(self, request: str) -> list[Token]:
        """Divided where the members' wording begins and ends, since a dictionary may join a new name to a word."""
        cuts, at = list[int](), 0
        while self._runs and at < len(request):
            runs = self._runs.get(request[at : at + _PHRASE], ())
            if run := next((run for run in runs if request.startswith(run, at)), ""):
                cuts += at, at + len(run)
            at += len(run) or 1
        return tokens(request, set(cuts))

    def frame(self, found: Sequence[Token]) -> list[str]:
        """The tokens as a slot's neighbours."""
        return [
            EDGE if word in _STOPS else word if word in self.wording or not word[0].isalnum() else VALUE
            for word, _, _ in found
        ]

    def profile(self, prior: Prior) -> Profile:
        """The prior need not be the library's own."""
        shown, members = set(slots_in(prior.text)), self._known(prior)
        slots: dict[str, SlotProfile] = {}
        counts, spare = [], 0
        for member in members:
            found = _member_tokens(member)
            places = [place for place in _places(member, found) if place[0].slot in shown]
            counts.append(len({place[1:] for place in places}))
            spare += any(
                VALUE in self.frame(found[first:last])
                and not any(start < last and first < end for _, start, end in places)
                for first, last, _ in self.known_values(found)
            )
            for mention, first, last in places:
                slot = slots.setdefault(
                    mention.slot, SlotProfile(mention.slot, self.kinds.get(kind_of(mention.slot), Kind()))
                )
                slot.uses += 1
                slot.quoted += member.instruction[mention.start - 1 : mention.start] in tuple(QUOTES)
                slot.forms[mention.form] += 1
                slot.values.add(value_key(found[first:last], mention.form))
                slot.neighbours.update(neighbours(self.frame(found), first, last))
                for other, *span in places:
                    (slot.twins if span == [first, last] else slot.rivals).add(other.slot)
        for slot in slots.values():
            slot.weights = _weights(slot, [slots[name] for name in slot.rivals - slot.twins])
            slot.kin = self._kin(kind_of(slot.name))
            widest = max(
                (self.kinds[name] for name in sorted(slot.kin)), key=lambda kind: kind.values.total(), default=slot.kind
            )
            slot.is_open = widest.novelty >= _OPEN
            spellings = [spelling for name in slot.kin for spelling in self.kinds[name].spellings.values()]
            slot.takes_names = bool(spellings) and all(map(str.istitle, spellings))
            own = [slot.kind.spellings.get(value, "") for value in slot.values]
            slot.has_only_names = len(own) > 1 and all(map(str.istitle, own))
            if not slot.quoted and spellings and all(shape(value) == {"word"} for value in slot.values):
                cases = {"lower": str.islower, "title": str.istitle}
                slot.case = next((case for case, holds in cases.items() if all(map(holds, spellings))), "")
        least = sorted(counts)[len(counts) // 10] if counts else 0
        return Profile(list(slots.values()), least, has_spare=not members or 10 * spare > len(members))

    def known_values(self, found: Sequence[Token]) -> list[tuple[int, int, tuple[str, ...]]]:
        """Each stretch of tokens that is a known value, or its plural."""
        words, known = [token.word for token in found], []
        for first, word in enumerate(words):
            for length in self.lengths.get(word, ()):
                if (value := tuple(words[first : first + length])) in self.owners and len(value) == length:
                    known.append((first, first + length, value))
            if word.endswith("s") and word not in self.wording and (value := (singular(word),)) in self.owners:
                known += [(first, first + 1, value)] * (value != (word,))
        return known

    def _kin(self, name: str) -> set[str]:
        if name not in self.kinds:
            return set()
        own = self.kinds[name].values
        shared = Counter(other for value in own for other in self.owners[value])
        return {
            other for other, count in shared.items() if count >= _KIN * min(len(own), len(self.kinds[other].values))
        }

    def _known(self, prior: Prior) -> list[Member]:
        """The members whose mentions are known: from their runs, or else from a wording that the text shows."""
        members = prior.members[:MEMBERS]
        if not (members and PLACEHOLDER.search(prior.text)):
            return members[: self._most]
        if not any(member.mentions for member in members):
            shown = wordings(prior)
            members = [each.model_copy(update={"mentions": mentions_like(shown, each.instruction)}) for each in members]
        return [member for member in members if member.mentions][: self._most]


def _weights(slot: SlotProfile, rivals: Sequence[SlotProfile]) -> dict[tuple[str, ...], float]:
    """Its own neighbours count most, then its kind's. A word that only comes before its rivals counts against."""

    def weight(pair: tuple[str, ...]) -> float:
        nearest = pair[-1 if pair[0] == "before" else 1]
        return _NEIGHBOUR_WEIGHTS[pair[0], len(pair) - 1] * (0.6 if nearest in (EDGE, VALUE) else 1)

    against = (pair for rival in rivals for pair in rival.kind.neighbours if pair[0] == "before" and len(pair) == 2)
    weights: dict[tuple[str, ...], float] = {pair: -0.5 * weight(pair) for pair in against}
    weights |= {pair: 0.6 * weight(pair) for pair in slot.kind.neighbours}
    return weights | {pair: weight(pair) for pair in slot.neighbours}


def kind_of(slot: str) -> str:
    return unnumbered(f"<{slot}>")[1:-1]


def value_key(found: Sequence[Token], form: str = "") -> tuple[str, ...]:
    words = [token.word for token in found]
    return (*words[:-1], singular(words[-1])) if form == "singular" else tuple(words)


def neighbours(frame: Sequence[str], first: int, last: int) -> tuple[tuple[str, ...], ...]:
    """The one and the two words before a stretch, and those after it. Quotes around it are passed over."""
    if first and frame[first - 1] in QUOTES and "".join(frame[last : last + 1]) in tuple(QUOTES):
        first, last = first - 1, last + 1
    far, near = [EDGE, EDGE, *frame[max(0, first - 2) : first]][-2:]
    following, later = [*frame[last : last + 2], EDGE, EDGE][:2]
    return ("before", near), ("before", far, near), ("after", following), ("after", following, later)


def wordings(prior: Prior) -> list[str]:
    """The instructions that a prior quotes or gives as examples, with their slots."""
    # Looking for the label first spares parsing thousands of imported skills.
    examples = prior.blocks.examples if EXAMPLE in prior.text else []
    return list(dict.fromkeys([*(example.instruction for example in examples), *_QUOTED.findall(prior.when)]))


def mentions_like(shown: Sequence[str], instruction: str) -> tuple[Mention, ...]:
    """The instruction's mentions, if it is worded like one of these."""
    for wording in shown:
        names = PLACEHOLDER.findall(wording)
        pattern = _SHORT_VALUE.join(map(re.escape, PLACEHOLDER.split(wording.rstrip(f"{_STOPS} "))))
        if 0 < len(names) <= 6 and (found := re.fullmatch(rf"{pattern}[{_STOPS} ]*", instruction, re.I)):
            spans = {name[1:-1]: found.span(place) for place, name in enumerate(names, 1)}
            if all(word_count(value) <= _SHORT_WORDS for value in found.groups()):
                return tuple(_whole_words(name, instruction, *span) for name, span in spans.items())
    return ()


def _whole_words(slot: str, instruction: str, start: int, end: int) -> Mention:
    """A wording may have a plural, as in `<item>s`."""
    ending = re.match(r"(?:e?s\b)?", instruction[end:])
    return Mention(
        slot=slot, start=start, end=end + len(ending[0] if ending else ""), form="singular" * bool(ending and ending[0])
    )


def _places(member: Member, found: Sequence[Token]) -> list[tuple[Mention, int, int]]:
    """Each mention with the tokens that it covers."""
    places = []
    for mention in member.mentions:
        if inside := [
            at for at, token in enumerate(found) if mention.start <= token.start and token.end <= mention.end
        ]:
            places.append((mention, inside[0], inside[-1] + 1))
    return places
