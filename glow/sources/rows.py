"""The rows of a user's file, each with the place where it stands."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from glow.errors import GlowError, first_problem
from glow.records import parse_json

Shape = TypeVar("Shape", bound=BaseModel)
Columns = Mapping[str, str]
"""For some fields, the name that they have in the user's file, in lower case."""

_JSON_COLUMNS = {"input", "expected", "also_right", "protect", "steps", "tags"}
_CLOSING_FENCE = "```"
"""It ends a table that was pasted from a chat. The opening one is passed over like any title."""
_CELL_LIMIT = 2**24
_FILE_LIMIT = 2**28
_YAML_VALUES = 1_000_000
GAP = re.compile(r"[\s,]*")
_SPREAD = re.compile(r"\s*(\[|\{[ \t]*\n)")
"""The start of JSON that is not one object a line."""


@dataclass(frozen=True)
class Row:
    place: str
    """Such as "line 3"."""
    value: Any = None
    problem: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)
    """In a table: each field's text, as it was written."""
    separator: str = ""
    original: tuple[Any, ...] = ()
    """All its values, where renaming may have replaced some."""

    @property
    def fields(self) -> dict[str, Any]:
        return folded(self.value) if isinstance(self.value, dict) else {}

    def renamed(self, columns: Columns) -> "Row":
        if not (fields := self.fields if columns else {}):
            return self
        return replace(self, value=_renamed(fields, columns), original=tuple(fields.values()))

    def read(self, shape: type[Shape]) -> Shape:
        """Raises ValueError with the place and the cause."""
        if self.problem or not isinstance(self.value, dict):
            raise ValueError(f"{self.place}: {self.problem or 'it is not an object with an `instruction`'}")
        try:
            return shape.model_validate(self.fields)
        except ValidationError as error:
            raise ValueError(f"{self.place}: {first_problem(error)}") from None


def _renamed(fields: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
    """A column that was named for one field is not also the field of its own name."""
    others = {name: value for name, value in fields.items() if name not in columns.values()}
    return others | {own: fields[name] for own, name in columns.items() if name in fields}


def folded(record: Mapping[str, Any]) -> dict[str, Any]:
    """Names of fields ignore case and surrounding spaces."""
    return {str(name).strip().lower(): value for name, value in record.items()}


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _FILE_LIMIT:
            raise GlowError(f"{path}, it is larger than the limit of {_FILE_LIMIT >> 20} MB, so split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GlowError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GlowError(f"{path}, line {line}: it is not UTF-8 text, so save it as UTF-8.") from None


def read_rows(path: Path, keys: tuple[str, ...] = ("instruction",), columns: Columns | None = None) -> list[Row]:
    """A table's header is the first line that names one of `keys`. Without `columns`, the command has no --column."""
    text, suffix, named = read_text(path), path.suffix.lower(), columns or {}
    rows = _yaml(text) if suffix in (".yaml", ".yml") else _json(text)
    try:
        return [row.renamed(named) for row in (_table(text, keys, columns) if suffix in (".csv", ".tsv") else rows)]
    except (ValueError, csv.Error) as error:
        raise GlowError(f"{path}, {error}.") from None


def _json(text: str) -> Iterator[Row]:
    try:
        whole = parse_json(text)
    except ValueError as error:
        if _SPREAD.match(text):
            raise ValueError(f"line {getattr(error, 'lineno', 1)}: {_not_json(error)}") from None
    else:
        if isinstance(whole, list):
            yield from _items(text, whole)
        else:
            yield Row("line 1", whole)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield Row(f"line {number}", parse_json(line))
            except ValueError as error:
                yield Row(f"line {number}", problem=_not_json(error))


def _items(text: str, values: list[Any]) -> Iterator[Row]:
    decoder, start, end, line = json.JSONDecoder(), 0, text.index("[") + 1, 1
    for number, value in enumerate(values, 1):
        gap = GAP.match(text, end)
        assert gap
        line += text.count("\n", start, gap.end())
        start = gap.end()
        end = decoder.raw_decode(text, start)[1]
        yield Row(f"line {line}, item {number}", value)


def _not_json(error: ValueError) -> str:
    return f"it is not valid JSON ({error.msg if isinstance(error, json.JSONDecodeError) else error})"


class _Loader(yaml.SafeLoader):
    """Plain words have JSON's types. By YAML 1.1's, `no` would be false, `010` eight and `12:30` 750."""

    yaml_implicit_resolvers = {}


for _kind, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(rf"({_pattern})\Z"), None)


def _yaml(text: str) -> Iterator[Row]:
    try:
        for document in yaml.compose_all(text, _Loader):
            whole = _constructed(document)
            items = zip(document.value, whole, strict=True) if isinstance(whole, list) else [(document, whole)]
            for node, item in items:
                if item is not None:
                    yield Row(f"line {node.start_mark.line + 1}", item)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a control character")
        raise ValueError(f"line {mark.line + 1 if mark else 1}: it is not valid YAML ({problem})") from None
    except RecursionError:
        raise ValueError("line 1: it is nested too deeply") from None


def _constructed(document: yaml.Node) -> Any:
    """As JSON's values. It is measured first, since a few aliases can stand for more than memory holds."""
    place, waiting, values, characters = f"line {document.start_mark.line + 1}", [document], 0, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        else:
            _check_keys(node)
            inner = list(chain(*node.value)) if isinstance(node, yaml.MappingNode) else node.value
            waiting += inner
            values += len(inner)
        if values > _YAML_VALUES or characters > _FILE_LIMIT:
            limit = f"{_YAML_VALUES:,} values or {_FILE_LIMIT >> 20} MB"
            raise ValueError(f"{place}: with its aliases written out, it is over the limit of {limit}")
    try:
        return parse_json(json.dumps(_Loader("").construct_document(document), default=str))
    except (ValueError, TypeError, LookupError, AttributeError):  # PyYAML lets these out for a tag such as `!!int`.
        raise ValueError(f"{place}: it holds a value that JSON cannot, or that does not fit its tag") from None


def _check_keys(node: yaml.Node) -> None:
    """PyYAML keeps the last of two values, so a forgotten dash would lose a whole row."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                advice = "If a new row begins here, put `- ` before it"
                raise ValueError(f"line {key.start_mark.line + 1}: `{key.value}` is given twice. {advice}")
            seen.add(key.value)


def _table(text: str, keys: tuple[str, ...], columns: Columns | None) -> Iterator[Row]:
    csv.field_size_limit(_CELL_LIMIT)
    lines = io.StringIO(text).readlines()
    separator, header, above = _header(lines, keys, columns)
    fields = {name: own for own, name in (columns or {}).items()}
    if twice := {name for name, count in Counter(header).items() if name and count > 1}:
        raise ValueError(f"line {above}: two columns are called `{min(twice)}`")
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {above + 1}"
    try:
        for padded in reader:
            cells = [cell.strip() for cell in padded]
            if any(cells[len(header) :]):
                yield Row(place, problem=f"it has more cells than the header, so quote text that holds {separator!r}")
            elif "".join(cells) not in ("", _CLOSING_FENCE) and [cell.lower() for cell in cells] != header:
                named = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
                value = {name: _cell(fields.get(name, name), cell) for name, cell in named.items()}
                yield Row(place, value, cells=_renamed(named, columns or {}), separator=separator)
            place = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{place}: {_not_a_table(error)}") from None


def _not_a_table(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is longer than the limit of {_CELL_LIMIT:,} characters"
    return "a cell that begins with a quote must end with one, and double any within"


def _header(lines: list[str], keys: tuple[str, ...], columns: Columns | None) -> tuple[str, list[str], int]:
    """Its separator, its names and its line's number."""
    sought = [*(columns[key] for key in keys if columns and key in columns), *keys]
    for separator in ",;\t|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for cells in reader:
            if set(sought) & set(names := [cell.strip().lower() for cell in cells]):
                return separator, names, reader.line_num
    hint = ". If it has another name, use --column" if columns is not None and keys[0] not in columns else ""
    raise ValueError(f"line 1: no header names a column `{sought[0]}`{hint}")


def _cell(column: str, text: str) -> Any:
    if column not in _JSON_COLUMNS:
        return text
    try:
        return parse_json(text)
    except ValueError:
        return [name.strip() for name in re.split("[,;\n]", text) if name.strip()] if column == "protect" else text
