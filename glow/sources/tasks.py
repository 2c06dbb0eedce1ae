"""Tasks from JSONL, JSON, CSV or YAML files, and from Harbor's task folders."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten

from glow.errors import GlowError
from glow.records import Record, Task
from glow.sources.rows import Columns, Row, read_rows, read_text

log = logging.getLogger("glow")

_CANARY = re.compile(r"\A(\s*(<!--|#)(?=.*canary).*\n)+", re.I)


class _Query(Record):
    instruction: str


def read_tasks(path: Path, columns: Columns | None = None) -> list[Task]:
    """Every row, in order. One bad row refuses the file, since a result over the rest would mislead."""
    try:
        rows = _rows(path, columns or {})
        tasks = [_task(row, path) for row in rows]
    except ValueError as error:
        raise GlowError(f"{path}, {error}.") from None
    if not tasks:
        raise GlowError(f"{path} holds no tasks.")
    if unread := sorted({name for row in rows for name in row.fields} - {*Task.model_fields, ""}):
        advice = "An agent gets `instruction` and `input`, and --column input=NAME names that."
        log.warning("Not read from %s: %s. %s", path, shorten(", ".join(unread), 100), advice)
    return tasks


def read_instructions(path: Path, columns: Columns | None = None) -> list[str]:
    """For recall, which also answers an empty instruction."""
    try:
        return [row.read(_Query).instruction for row in _rows(path, columns or {})]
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


def _task(row: Row, path: Path) -> Task:
    task, beside = row.read(Task), path.parent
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
    if task.expected is not None and path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{row.place}: `files` holds this task file, so the agent would see `expected`")
    return task.model_copy(update={"files": folder.absolute()})
