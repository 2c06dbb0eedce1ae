"""Tasks from JSONL, JSON, CSV or YAML files, from Harbor's task folders, and from a program."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any
from unicodedata import normalize

from pydantic import Field, JsonValue
from pydantic_core import to_jsonable_python

from glow.errors import GlowError, WrongUsage
from glow.figures import counted
from glow.projects import project_of
from glow.records import Json, Record, Step, Task
from glow.sources.cells import Notation, check_cell
from glow.sources.rows import Columns, Row, read_rows, read_text

log = logging.getLogger("glow")

_CANARY = re.compile(r"\A(\s*(<!--|#)(?=.*canary).*\n)+", re.I)
_LISTED, _QUOTED = 20, 60
_GIVEN = "the tasks given"

TaskSource = str | os.PathLike[str] | Iterable[Task | Mapping[str, Any]]


class _QueryRow(Record):
    instruction: str
    input: Json = None
    steps: list[Step] | None = None
    project: str | None = Field(None, coerce_numbers_to_str=True)


def named_columns(given: Mapping[str, str]) -> Columns:
    """For some of a task's fields, the name that the user's tasks have for it."""
    columns = {field.strip().lower(): name.strip().lower() for field, name in given.items()}
    if not all(field in Task.model_fields and name for field, name in columns.items()):
        raise WrongUsage(f"A column is named as FIELD=NAME, with one of the fields {', '.join(Task.model_fields)}.")
    return columns


def read_tasks(source: TaskSource, columns: Columns | None = None) -> list[Task]:
    """Every row, in order. One bad row refuses them all, since a result over the rest would mislead."""
    return _read(source, columns)[0]


def distinct_tasks(source: TaskSource, columns: Columns | None = None) -> list[Task]:
    """Each task once: a repeat is no further evidence."""
    tasks, repeats = _read(source, columns)
    if repeats:
        left_out = counted(len(repeats), "repeated task")
        log.warning(
            "Left out %s of %s, since each task counts once: %s.", left_out, _path(source) or _GIVEN, _listed(repeats)
        )
    distinct: dict[str, Task] = {}
    for task in tasks:
        distinct.setdefault(task.hash, task)
    return list(distinct.values())


def _path(source: TaskSource) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def _read(source: TaskSource, columns: Columns | None) -> tuple[list[Task], list[str]]:
    """The tasks, and which of them repeat which."""
    path = _path(source)
    try:
        rows = _rows(path, columns or {}) if path else _given_rows(source, columns or {})
        tasks = [
            _task(meant, path).with_row(row.original or row.fields.values(), row.place)
            for row, meant in zip(rows, _by_meaning(rows), strict=True)
        ]
        repeats = _repeats(rows, tasks)
    except ValueError as error:
        raise GlowError(f"{path or f'In {_GIVEN}'}, {error}.") from None
    if not tasks:
        raise GlowError(f"{path} holds no tasks." if path else "No tasks were given.")
    if unread := sorted({name for row in rows for name in row.fields} - {*Task.model_fields, ""}):
        advice = "An agent gets `instruction` and `input`, and --column input=NAME names that."
        if not any("expected" in row.fields for row in rows):
            advice = (
                f"If one holds the right answer, give --column expected=NAME, which hides it from the agent. {advice}"
            )
        log.warning("Not read from %s: %s. %s", path or _GIVEN, shorten(", ".join(unread), 100), advice)
    return tasks, repeats


def _given_rows(tasks: object, columns: Columns) -> list[Row]:
    """Dicts are read as a JSON file's objects are."""
    if isinstance(tasks, Mapping | Task) or not isinstance(tasks, Iterable):
        raise WrongUsage(f"Tasks are a path, or a list of dicts or of `glow.Task`, and not {type(tasks).__name__}.")
    rows = []
    for number, task in enumerate(tasks, 1):
        if isinstance(task, Task):
            rows.append(Row(f"item {number}", task.model_dump(mode="json", exclude_unset=True)))
        else:
            fields = to_jsonable_python(dict(task), fallback=_as_json) if isinstance(task, Mapping) else None
            rows.append(Row(f"item {number}", fields).renamed(columns))
    if rows and all(row.fields and "instruction" not in row.fields for row in rows):
        raise ValueError('`instruction` is missing. If it has another name, give `columns={"instruction": NAME}`')
    return rows


def _as_json(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # As NumPy's values have.
        raise ValueError(f"a task holds {type(value).__name__}, which JSON cannot")
    return value.tolist()


def _repeats(rows: Sequence[Row], tasks: Sequence[Task]) -> list[str]:
    """Raises ValueError for rows that ask the same and are judged differently: no agent could pass both."""
    firsts: dict[str, tuple[str, Task, list[JsonValue]]] = {}
    repeats, conflicts = [], []
    for row, task in zip(rows, tasks, strict=True):
        name, others = f"{row.place} (id {task.id})" if task.id else row.place, _also_right(row)
        first_name, first, first_others = firsts.setdefault(task.hash, (name, task, others))
        if first is task:
            continue
        repeats.append(f"{name} repeats {first_name}")
        if task.expected != first.expected or isinstance(task.expected, bool) != isinstance(first.expected, bool):
            conflicts.append(
                f"{name} has `expected` {_quoted(task.expected)} and {first_name} {_quoted(first.expected)}"
            )
        elif set(map(json.dumps, others)) != set(map(json.dumps, first_others)):
            conflicts.append(f"{name} has `also_right` {_quoted(others)} and {first_name} {_quoted(first_others)}")
        elif set(task.protect) != set(first.protect):
            conflicts.append(f"{name} has `protect` {_quoted(task.protect)} and {first_name} {_quoted(first.protect)}")
        elif task.project != first.project:
            conflicts.append(f"{name} has `project` {_quoted(task.project)} and {first_name} {_quoted(first.project)}")
    if conflicts:
        raise ValueError(
            f"rows with the same instruction (case and spacing aside), input and files conflict: {_listed(conflicts)}. "
            "Keep one of each, or put what tells them apart in `input` (--column input=NAME)"
        )
    return repeats


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _LISTED
    return "; ".join(items[:_LISTED]) + (f"; and {more:,} more" if more > 0 else "")


def _quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}..."


def _by_meaning(rows: Sequence[Row]) -> Iterator[Row]:
    """With `input` and `expected` as a spreadsheet meant them, and `also_right` as a list."""
    separator = next((row.separator for row in rows if row.separator), "")
    # Each column by itself: a task's hash holds its input, which must not turn on what is expected.
    inputs, answers = (Notation((row.cells.get(name, "") for row in rows), separator) for name in ("input", "expected"))
    for row in rows:
        fields, others = row.fields, _also_right(row)
        for name in ("instruction", "input", "expected"):
            if (text := row.cells.get(name)) is None:
                continue
            try:
                check_cell(text)
                if name == "input":
                    fields[name] = inputs.input(text)
                elif name == "expected":
                    fields[name], spellings = answers.expected(text)
                    others = [*others, *spellings]
            except ValueError as error:
                raise ValueError(f"{row.place}: in `{name}`, {error}") from None
        if others:
            fields["also_right"] = others
        yield replace(row, value=fields) if fields else row


def _also_right(row: Row) -> list[JsonValue]:
    """As the row gives them. One answer needs no list around it."""
    given = row.fields.get("also_right")
    return given if isinstance(given, list) else [] if given is None else [given]


def read_queries(path: Path, columns: Columns | None = None) -> list[dict[str, Any]]:
    """For recall, which also answers an empty instruction. An input is read as it is for an agent."""
    try:
        rows = _rows(path, columns or {})
        inputs = [replace(row, cells={"input": row.cells["input"]} if "input" in row.cells else {}) for row in rows]
        return [dict(row.read(_QueryRow)) for row in _by_meaning(inputs)]
    except ValueError as error:
        raise GlowError(f"{path}, {error}.") from None


def _rows(path: Path, columns: Columns) -> list[Row]:
    if path.is_dir():
        return list(_harbor(path))
    rows = read_rows(path, columns=columns)
    if len(rows) == 1 and "instruction" not in rows[0].fields and isinstance(rows[0].fields.get("tasks"), list):
        listed = enumerate(rows[0].fields["tasks"], 1)
        rows = [Row(f"item {number}", value).renamed(columns) for number, value in listed]
    if rows and not any(row.problem or "instruction" in row.fields for row in rows) and "instruction" not in columns:
        raise ValueError(f"{rows[0].place}: `instruction` is missing. If it has another name, use --column")
    for field, name in columns.items():
        if rows and not any(row.problem or field in row.fields for row in rows):
            raise ValueError(f"line 1: there is no column `{name}` to take `{field}` from")
    return rows


def _harbor(root: Path) -> Iterator[Row]:
    """The agent gets `environment/`, and never `tests/` or `solution/`."""
    marked = {file.parent for name in ("task.toml", "instruction.md") for file in root.rglob(name)}
    if not marked:
        raise GlowError(f"Cannot read {root}: it is a folder without Harbor tasks, which have an instruction.md.")
    for folder in sorted(folder for folder in marked if marked.isdisjoint(folder.parents)):
        task = {
            "id": folder.resolve().name,
            "instruction": _CANARY.sub("", read_text(folder / "instruction.md")).strip(),
        }
        files = folder.absolute() / "environment"
        yield Row(f"task {task['id']}", task | ({"files": str(files)} if files.is_dir() else {}))


def _task(row: Row, path: Path | None) -> Task:
    task, beside = row.read(Task), path.parent if path else Path()
    if task.project:
        is_relative = task.project.partition("/")[0] in (".", "..")
        place = str((beside / task.project).resolve()) if is_relative else task.project
        task = task.model_copy(update={"project": project_of(place)})
    for pattern in task.protect:
        if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise ValueError(f"{row.place}: `protect` must name files within the task's folder, not {pattern!r}")
        if any("**" in part and part != "**" for part in Path(pattern).parts):
            raise ValueError(f"{row.place}: `**` in `protect` must stand alone between slashes, as in 'tests/**/*.py'")
    if task.files is None:
        return task
    folder = next((place for place in (beside / task.files, task.files) if place.is_dir()), None)
    if folder is None:
        raise ValueError(f"{row.place}: `files` names {beside / task.files}, which is not a folder")
    if task.expected is not None and path and path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{row.place}: `files` holds this task file, so the agent would see `expected`")
    for pattern in task.protect:
        if (meant := _mistyped(pattern, folder)) is not None:
            raise ValueError(f"{row.place}: `protect` has {pattern!r}, which protects nothing: write {meant!r}")
    return task.model_copy(update={"files": folder.absolute()})


def _mistyped(pattern: str, folder: Path) -> str | None:
    """The path that it misses by case, spaces, a full stop or backslashes. Any other miss may name a file to come."""

    def loose(name: str) -> str:
        return normalize("NFKC", name).strip().rstrip(".").casefold()

    if os.path.lexists(folder / pattern):
        return None
    found = folder
    for part in Path(pattern.replace("\\", "/")).parts:
        if not (near := [path for path in found.glob("*") if loose(path.name) == loose(part)]):
            return None
        found = near[0]
    return found.relative_to(folder).as_posix()
