"""Export for an agent: one project's priors, each where that agent will read it."""

import logging
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from glow.errors import GlowError
from glow.export import Export, OwnFamilies, export_folders, inside
from glow.export.blocks import NOTES, SKILLS, export_block
from glow.figures import counted
from glow.projects import is_served_in, project_of
from glow.records import Library, Prior
from glow.store.files import write

log = logging.getLogger("glow")

CLAUDE_SKILLS, CODEX_SKILLS = ".claude/skills", ".agents/skills"
_AGENTS, _CLAUDE = "AGENTS.md", "CLAUDE.md"


@dataclass(frozen=True)
class Readers:
    """Whom an export is for."""

    claude: bool
    codex: bool
    agents_md: bool


def project_at(root: Path, named: str | None) -> str | None:
    """The project whose priors belong under `root`. None for the home folder, whose files every project reads."""
    if not _is_home(root):
        return named or project_of(str(root.absolute()))
    if named:
        raise GlowError(f"An agent reads {root} in every project, so one project's priors cannot go there.")
    return None


def of_project(library: Library, project: str | None, only: Container[str] | None) -> Library:
    """With that project's priors, and those that belong to none. No other may be among the families in `only`."""
    others = [prior for prior in library.priors if not is_served_in(prior.project, project)]
    if wanted := [prior for prior in others if prior.family in (only or ())]:
        raise GlowError(f"`{wanted[0].name}` belongs to {wanted[0].project}: export it in that project's folder.")
    if others and only is None:
        log.info("Left out %s of other projects.", counted(len(others), "prior"))
    return library.replace(priors=[prior for prior in library.priors if is_served_in(prior.project, project)])


def spared_in(library: Library, project: str | None) -> list[Prior]:
    """Other projects' priors, which an earlier export put there on purpose. The home folder may keep none."""
    return [prior for prior in library.priors if project and not is_served_in(prior.project, project)]


def export_for_agents(
    library: Library,
    root: Path,
    readers: Readers,
    own: OwnFamilies,
    only: Container[str] | None,
    spared: Sequence[Prior],
) -> dict[str, Export]:
    """What was written, by place."""
    skills = library.replace(priors=[prior for prior in library.priors if prior.is_routed])
    notes = Library(priors=[prior for prior in library.priors if not prior.is_routed])
    chosen = {CLAUDE_SKILLS: readers.claude, CODEX_SKILLS: readers.codex, _AGENTS: readers.agents_md}
    places = {name: inside(root, name) for name in chosen if chosen[name]}
    # By path, since one of the files is often a link to the other.
    read = (name for name in _always_read(root, readers) if notes.priors or _has_notes(root / name))
    files = {inside(root, name): name for name in read}
    results = {
        # An agent's folder is shared with its project, and members quote what people asked.
        name: export_block(SKILLS, skills, place, only, spared)
        if name == _AGENTS
        else export_folders(skills, place, members=False, own=own, only=only, spared=spared)
        for name, place in places.items()
    }
    for path, name in files.items():
        results[name] = results.get(name, Export()) + export_block(NOTES, notes, path, only, spared)
    if readers.claude and _AGENTS in files.values() and _has_notes(root / _AGENTS) and not _claude_files(root):
        write(inside(root, _CLAUDE), f"@{_AGENTS}\n")
        (root / _CLAUDE).chmod(0o644)
        log.info("Wrote %s, which has Claude Code read %s.", root / _CLAUDE, _AGENTS)
    return {str(root / name): result for name, result in results.items()}


def _always_read(root: Path, readers: Readers) -> Iterator[str]:
    """The files that the agents load in every conversation."""
    if _is_home(root):
        chosen = {f".claude/{_CLAUDE}": readers.claude, f".codex/{_AGENTS}": readers.codex, _AGENTS: readers.agents_md}
        yield from filter(chosen.get, chosen)
        return
    if readers.codex or readers.agents_md:
        yield _AGENTS
    if readers.claude:
        # A new CLAUDE.md would hide AGENTS.md from Claude Code, and one that imports it needs no second list.
        existing = _claude_files(root)
        if not existing:
            yield _AGENTS if readers.codex or readers.agents_md or (root / _AGENTS).exists() else _CLAUDE
        elif any(re.search(rb"(?:^|\s)@(?:\.\.?/)?AGENTS\.md\b", (root / name).read_bytes()) for name in existing):
            yield _AGENTS
        else:
            yield existing[0]


def _claude_files(root: Path) -> list[str]:
    return [name for name in (_CLAUDE, f".claude/{_CLAUDE}") if (root / name).is_file()]


def _has_notes(path: Path) -> bool:
    return path.is_file() and f"<!-- {NOTES.mark}:".encode() in path.read_bytes()


def _is_home(root: Path) -> bool:
    return root.resolve() == Path.home().resolve()
