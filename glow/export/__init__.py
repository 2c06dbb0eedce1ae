"""A library as SKILL.md folders. Only files that are still as `export` wrote them are replaced or removed."""

import logging
import shlex
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from glow.errors import GlowError, first_problem
from glow.records import Attachment, Library, Prior, Record, file_digest
from glow.records.escaping import for_host, visible
from glow.records.skipped import Skipped, skipped
from glow.store.files import write
from glow.store.host_folder import host_files
from glow.store.private_store import PrivateStore
from glow.store.skill_folder import EXPORT, FAMILY, Exported, ExportRecord, to_text

log = logging.getLogger("glow")


class Export(Record):
    """How many skills an export wrote, by what became of them."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = []
    places: dict[str, "Export"] = Field({}, exclude=True)
    """The same for each folder or file that was written to."""

    def __add__(self, other: "Export") -> "Export":
        return Export(**{name: value + getattr(other, name) for name, value in self if name != "places"})


class OwnFamilies:
    """Tells this workspace's exported folders from those of another that exports to the same agent."""

    def __init__(self, private_store: PrivateStore, library_root: Path) -> None:
        self._exported, self._root = private_store.shelf("exported"), library_root

    def add(self, priors: Iterable[Prior]) -> None:
        self._exported.put_many({prior.family: b"1" for prior in priors})

    def has(self, name: str, family_id: str) -> bool:
        """A clone has exported nothing yet, and knows its own families by the library's history."""
        if self._exported.get(family_id):
            return True
        records = (folder / name / FAMILY for folder in self._root.glob("priors/*"))
        return any(path.is_file() and f'"{family_id}"'.encode() in path.read_bytes() for path in records)


def export_folders(
    library: Library,
    target: Path,
    members: bool,
    own: OwnFamilies,
    only: Container[str] | None = None,
    spared: Sequence[Prior] = (),
) -> Export:
    """Write a folder for each prior under `target`. Each is brought up to date as a whole, or else left alone.

    Without `members`, the instructions of the families' tasks stay out. With `only`, the folders of other families
    stay as they are. So do those of the `spared` priors, which are of other projects.
    """
    record, result = _read_record(target), Export()
    folders = dict(record.folders)
    wanted = {prior.name: prior for prior in library.priors if only is None or prior.family in only}
    if not (wanted or folders):
        return result
    own.add(wanted.values())
    try:
        for name in sorted({*wanted, *(name for name, each in folders.items() if only is None or each.family in only)}):
            prior, before = wanted.get(name), folders.get(name)
            if before and not own.has(name, before.family):
                if prior:
                    result += Export(skipped=[skipped(target / name, "another workspace exported it")])
                continue
            if before and (other := next((each for each in spared if each.family == before.family), None)):
                result += Export(skipped=[of_another_project(target / name, "it", other)])
                continue
            files, written = _files(prior, members) if prior else {}, before.files if before else {}
            if obstacle := _obstacle(target, name, files, written):
                result += Export(skipped=[obstacle])
                continue
            # What someone added to an exported folder stays theirs, even once it has been imported.
            ours = [path for path in files if not before or path in written or not (target / name / path).exists()]
            changed = _update(target / name, files, written)
            if prior and changed and (for_host(prior.text) != prior.text or "hooks" in prior.front_matter):
                log.warning("%s holds what a host would run, read in or hide: it is written as text.", target / name)
            if prior:
                folders[name] = Exported(family=prior.family, files={path: files[path].hash for path in sorted(ours)})
                result += Export(unchanged=1) if not changed else Export(updated=1) if before else Export(added=1)
            else:
                del folders[name]
                result += Export(removed=1)
    finally:
        trained_on, gated_on = sorted(set(library.trained_on)), sorted(set(library.gated_on))
        facts = {"folders": dict(sorted(folders.items())), "trained_on": trained_on, "gated_on": gated_on}
        whole = {"archived": dict(sorted(library.archived.items())), "borrowing": library.borrowing}
        base = {"base": library.base}
        record = record.model_copy(update=facts | (whole | base if only is None else base if "base" in only else {}))
        write(target / EXPORT, visible(record.model_dump_json(indent=1)) + "\n")
    return result


def of_another_project(path: Path, what: str, prior: Prior) -> Skipped:
    option = f"--project {shlex.quote(prior.project or '')}"
    return skipped(path, f"{what} was exported for another project: add `{option}` to update it, or delete it")


def inside(root: Path, name: str) -> Path:
    """The path of `name` under `root`. It is refused if a link leads out of `root`."""
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()):
        raise GlowError(f"{root / name} leads through a link to {path}, outside {root.resolve()}: name that place.")
    return path


def _read_record(target: Path) -> ExportRecord:
    path = target / EXPORT
    if target.exists() and not target.is_dir():
        raise GlowError(f"Cannot export to {target}: it is a file, not a folder.")
    if path.is_symlink():
        raise GlowError(f"Cannot export to {target}: {path} is a link.")
    try:
        return ExportRecord.model_validate_json(path.read_bytes()) if path.exists() else ExportRecord()
    except ValidationError as error:
        raise GlowError(f"{path} is damaged ({first_problem(error)}): restore it, or delete it.") from error


def _files(prior: Prior, members: bool) -> dict[str, Attachment]:
    instructions: dict[str, list[str]] = {} if members else {"members": [], "helped": [], "hurt": []}
    prior = prior.model_copy(update={"imported": False, **instructions})
    return host_files(prior)


def _obstacle(target: Path, name: str, files: Mapping[str, Attachment], written: Mapping[str, str]) -> Skipped | None:
    """Why the folder `name` must be left alone, if it must."""
    # Without GLoW's record in it, the folder is someone's own even where it holds just what would be written.
    same = {inner: file.hash for inner, file in files.items()} if written or (target / name / FAMILY).exists() else {}
    for inner in sorted({*files, *written}):
        path = target / name / inner
        for parent in reversed(Path(name, inner).parents[:-1]):
            if (target / parent).is_symlink():
                return skipped(target / parent, "it is a link")
            if (target / parent).exists() and not (target / parent).is_dir():
                return skipped(target / parent, "it is a file where a folder belongs")
        if path.is_symlink() or (path.exists() and not path.is_file()):
            return skipped(path, "it is a link" if path.is_symlink() else "it is not a regular file")
        if path.exists() and file_digest(path) not in (written.get(inner), same.get(inner)):
            return skipped(path, "it was edited since the export" if inner in written else "GLoW did not write it")
    return None


def _update(folder: Path, files: Mapping[str, Attachment], written: Mapping[str, str]) -> bool:
    """Bring a folder up to date, and return whether anything changed."""
    stale = written.keys() - files.keys()
    fresh = {name: file for name, file in files.items() if not _holds(folder / name, file)}
    for name in stale:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # A folder that holds anything else stays.
            for parent in Path(name).parents:
                (folder / parent).rmdir()
    # The record goes first, so that an export that was cut short still knows the folder.
    for name, file in sorted(fresh.items(), key=lambda item: item[0] != FAMILY):
        write(folder / name, to_text(file.content))
        (folder / name).chmod(file.mode)
    return bool(stale or fresh)


def _holds(path: Path, file: Attachment) -> bool:
    return path.exists() and file_digest(path) == file.hash and bool(path.stat().st_mode & 0o100) == file.executable
