"""The rows of a user's file, each with the place where it stands."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from glow.errors import GlowError, first_problem
from glow.records import parse_json

Shape = TypeVar("Shape", bound=BaseModel)

_JSON_COLUMNS = {"input", "expected", "protect"}
_CELL_LIMIT = 2**24


@dataclass(frozen=True)
class Row:
    place: str
    """Such as "line 3"."""
    value: Any = None
    problem: str = ""

    def read(self, shape: type[Shape]) -> Shape:
        """Raises ValueError with the place and the cause."""
        if self.problem or not isinstance(self.value, dict):
            raise ValueError(f"{self.place}: {self.problem or 'it is not an object with an `instruction`'}")
        try:
            return shape.model_validate({str(key).strip().lower(): value for key, value in self.value.items()})
        except ValidationError as error:
            raise ValueError(f"{self.place}: {first_problem(error)}") from None


def read_rows(path: Path) -> list[Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GlowError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except UnicodeDecodeError:
        raise GlowError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    read = {".csv": _table, ".tsv": _table, ".yaml": _yaml, ".yml": _yaml}.get(path.suffix.lower(), _json)
    try:
        return list(read(text))
    except (ValueError, csv.Error) as error:
        raise GlowError(f"{path}, {error}.") from None


def _json(text: str) -> Iterator[Row]:
    try:
        whole = parse_json(text)
    except ValueError as error:
        if text.lstrip().startswith("["):
            raise ValueError(f"line {getattr(error, 'lineno', 1)}: {_not_json(error)}") from None
    else:
        if isinstance(whole, list):
            yield from (Row(f"item {number}", value) for number, value in enumerate(whole, 1))
        else:
            yield Row("line 1", whole)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield Row(f"line {number}", parse_json(line))
            except ValueError as error:
                yield Row(f"line {number}", problem=_not_json(error))


def _not_json(error: ValueError) -> str:
    return f"it is not valid JSON ({error.msg if isinstance(error, json.JSONDecodeError) else error})"


def _yaml(text: str) -> Iterator[Row]:
    try:
        documents = list(yaml.safe_load_all(text))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1 if mark else 1}: it is not valid YAML") from None
    items = [item for each in documents if each for item in (each if isinstance(each, list) else [each])]
    for number, item in enumerate(items, 1):
        yield Row(f"item {number}", parse_json(json.dumps(item, default=str)))  # Dates stay text.


def _table(text: str) -> Iterator[Row]:
    """The header is the first line that names an `instruction` column, and it shows the separator too."""
    csv.field_size_limit(_CELL_LIMIT)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        headers = ([cell.strip().lower() for cell in cells] for cells in reader)
        if header := next((names for names in headers if "instruction" in names), None):
            break
    else:
        raise ValueError("line 1: no header names an `instruction` column")
    for cells in reader:
        place, cells = f"line {reader.line_num}", [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            yield Row(place, problem=f"it has more cells than the header, so quote text that holds {separator!r}")
        elif any(cells) and [cell.lower() for cell in cells] != header:
            yield Row(place, {name: _cell(name, cell) for name, cell in zip(header, cells, strict=False) if cell})


def _cell(column: str, text: str) -> Any:
    if column not in _JSON_COLUMNS:
        return text
    try:
        return parse_json(text)
    except ValueError:
        return text
