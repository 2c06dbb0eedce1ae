"""Where a request states an argument's value, perhaps in another form."""

import re
from datetime import date
from functools import lru_cache

from glow.distill.wording import as_named, mentions
from glow.recall.forms import where_stated
from glow.text.words import in_ascii

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RESPELLED = 4
"""A shorter value, spelled another way, may be any word."""
_QUOTATION = re.compile(r"""(?<!\w)(["']).+?\1(?!\w)""", re.S)
_IF = re.compile(r"\b(if|unless|otherwise)\b(?! (possible|you (can|could|would)))", re.I)


@lru_cache(maxsize=16_384)
def stated(request: str, value: str) -> str:
    """The request's words for the value, in lower case, or nothing: `november 30` for `2023-11-30`."""
    if as_named(request, value):
        return value.lower()
    if _RESPELLED <= len(value) <= len(request):
        for start, end, _ in where_stated(value, request):
            return request[start:end].lower()
    weekday = _WEEKDAYS[day.weekday()] if (day := as_day(value)) else ""
    return weekday if mentions(request, weekday) else ""


def as_day(value: str) -> date | None:
    """The day that an ISO date names."""
    try:
        return date.fromisoformat(value) if ISO_DATE.fullmatch(value) else None
    except ValueError:
        return None


def name_words(tool: str) -> list[str]:
    """The words of a tool's name that a request could have: `find` and `Order` of `findOrder`."""
    return re.findall(r"[A-Z]?[a-z]{3,}", tool)


def asks_for_all(request: str) -> bool:
    """Whether it speaks of every item of some kind."""
    return bool(re.search(r"\b(all|every|each)\b", _QUOTATION.sub(" ", in_ascii(request)), re.I))


def has_condition(request: str) -> bool:
    """Whether it asks for something only in some case. An "if" in a quotation is only a word to pass on."""
    return bool(_IF.search(_QUOTATION.sub(" ", in_ascii(request))))
