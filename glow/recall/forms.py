"""The forms that an action gives a value which a request states: another case, another joiner, a date's format."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

from glow.text.words import in_ascii, whole_words

DATE = "date "
"""Followed by a format for `strftime`."""

_MONTH = "|".join(sorted((name for names in parser.parserinfo.MONTHS for name in names), key=len, reverse=True))
DAYS = {name.lower() for names in parser.parserinfo.WEEKDAYS for name in names} | {"today", "tomorrow", "yesterday"}
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
# Not 03/04/2024, which is another day on each side of the Atlantic.
DATES = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|(?:(?:{_MONTH})\.? (?:the )?{_DAY}|{_DAY} (?:of )?(?:{_MONTH}))(?:,? \d{{4}})?)\b(?!:)",
    re.I,
)
_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y%m%d", "%m-%d")
_LEAP_YEAR = 2000


def singular(text: str) -> str:
    return re.sub(r"(?:(?<=[xz]|s)(?<![^s]s)es|(?<=[cs]h)es|(?<![su])s)$", "", text)


_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "": str,
    "lower": str.lower,
    "title": lambda text: text.title() if text.islower() else text,
    "upper": str.upper,
    "singular": lambda text: singular(text.lower()),
    "snake": lambda text: re.sub(r"[ -]+", "_", text.lower()),
    "kebab": lambda text: re.sub(r"[ _]+", "-", text.lower()),
    "dotted": lambda text: text.lower().replace(" ", "."),
    "sentence": lambda text: text.replace("-", " ").capitalize(),
}


def in_form(stated: str, form: str) -> str | None:
    """The value as an action needs it. None where it cannot take that form."""
    if not form.startswith(DATE):
        return _RESPELLINGS.get(form, str)(stated)
    layout, _, usual_year = form.removeprefix(DATE).partition(" ")
    if not (day := _day(stated)):
        return None
    year = str(day.year) if re.search(r"\d{4}", stated) else usual_year or "<year>"
    return day.strftime(layout.replace("%Y", year))


def where_stated(value: str, instruction: str) -> Iterator[tuple[int, int, str]]:
    """Each place where the instruction states an action's value, and the form that leads from there to the value."""
    if parts := re.findall(r"[^\W_]+|[^\w\s.-]", value):
        pattern = r"[\s._-]*".join(map(re.escape, parts))
        exact = whole_words(re.escape(value), instruction)
        for found in (*exact, *whole_words(f"{pattern}(?:e?s)?", instruction, re.I)):
            if (form := _respelling(found[0], value)) is not None:
                yield *found.span(), form
    for found in DATES.finditer(in_ascii(instruction)):
        for form in _date_forms(value):
            if in_form(instruction[found.start() : found.end()], form) == value:
                yield *found.span(), _lasting(form)


def _respelling(stated: str, value: str) -> str | None:
    if DATES.fullmatch(stated) and stated == value and value[0].isdigit() and " " not in value:
        return DATE + _FORMATS[0]
    return next((form for form, respell in _RESPELLINGS.items() if respell(stated) == value), None)


def _date_forms(value: str) -> list[str]:
    year = re.search(r"(19|20)\d\d", value)
    return [f"{DATE}{layout} {year[0]}" if year else DATE + layout for layout in _FORMATS] if len(value) <= 10 else []


def _lasting(form: str) -> str:
    """A recent year was probably the current one, and would be wrong later. An older one is a fixed world's own."""
    layout, _, year = form.rpartition(" ")
    return layout if year.isdecimal() and int(year) >= date.today().year - 1 else form


@lru_cache(1024)
def _day(stated: str) -> datetime | None:
    try:
        text = re.sub(r"(?i)\bthe ", "", stated)
        return parser.parse(text, default=datetime(_LEAP_YEAR, 1, 1)) if DATES.fullmatch(stated) else None
    except (ValueError, OverflowError):
        return None
