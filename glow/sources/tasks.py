"""Task files: JSONL, a JSON array, CSV or YAML."""

from pathlib import Path

from glow.errors import GlowError
from glow.records import Record, Task
from glow.sources.rows import Row, read_rows


class _Query(Record):
    instruction: str


def read_tasks(path: Path) -> list[Task]:
    """Every row, in order. One bad row refuses the file, since a result over the rest would mislead."""
    try:
        tasks = [_task(row, path) for row in read_rows(path)]
    except ValueError as error:
        raise GlowError(f"{path}, {error}.") from None
    if not tasks:
        raise GlowError(f"{path} holds no tasks.")
    return tasks


def read_instructions(path: Path) -> list[str]:
    """For recall, which also answers an empty instruction."""
    try:
        return [row.read(_Query).instruction for row in read_rows(path)]
    except ValueError as error:
        raise GlowError(f"{path}, {error}.") from None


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
