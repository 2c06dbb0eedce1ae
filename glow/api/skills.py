"""The methods that read and write SKILL.md folders."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from glow.api.base import PathLike, WorkspaceBase, names_in, paths_in
from glow.errors import GlowError

if TYPE_CHECKING:
    from glow.export import Export
    from glow.propose.import_skills import Imported

log = logging.getLogger("glow")


class Skills(WorkspaceBase):
    def import_skills(self, paths: PathLike | Iterable[PathLike]) -> Imported:
        """Read skill folders, folders that hold them, or Markdown files into the draft."""
        from glow.propose.import_skills import import_skills

        return import_skills(self._parts, paths_in(paths))

    def remove_skills(self, names: str | Iterable[str]) -> Imported:
        """Take the imported skills of these names out of the draft."""
        from glow.propose.import_skills import remove_skills

        return remove_skills(self._parts, names_in(names))

    def export(
        self,
        folder: PathLike | None = None,
        *,
        claude: bool = False,
        codex: bool = False,
        agents_md: bool = False,
        draft: bool = False,
        project: PathLike | None = None,
        only: str | Iterable[str] | None = None,
    ) -> Export:
        """Write the live library, or the `draft`, as SKILL.md folders in `folder`.

        `claude`, `codex` and `agents_md` write where those agents look, under `folder` or the current one. With no
        folder and none of them, it writes for Claude Code and Codex. An agent gets the priors of the project at that
        folder, or of `project`, a name or a folder. `only` names the priors to write, and leaves others as they are.
        """
        from glow.drafts import find
        from glow.export import Export, OwnFamilies, export_folders
        from glow.export.agents import (
            CLAUDE_SKILLS,
            CODEX_SKILLS,
            Readers,
            export_for_agents,
            of_project,
            project_at,
            spared_in,
        )
        from glow.projects import project_of
        from glow.store.why import every_prior

        elsewhere = "If your workspace is another folder, set GLOW_HOME to it."
        if draft and not self._parts.private_store.exists():
            raise GlowError(f"There is no draft in {self.home}: `glow consolidate` makes one. {elsewhere}")
        library = (self._parts.draft() if draft else self._parts.store.live()).library
        families = None if only is None else {find(name, every_prior(library)).family for name in names_in(only)}
        # Most likely the wrong folder, whose empty library would take out what the right one wrote.
        if not (draft or any(self._parts.store.hashes())):
            log.warning("Nothing was exported, since %s has no version of a library. %s", self.home, elsewhere)
            return Export()
        named = None if project is None else project_of(str(project))
        if not (folder or claude or codex or agents_md):
            claude = codex = True
        root, own = Path(folder or "").expanduser(), OwnFamilies(self._parts.private_store, self._parts.store.root)
        if claude or codex or agents_md:
            here, readers = project_at(root, named), Readers(claude, codex, agents_md)
            spared, library = spared_in(library, here), of_project(library, here, families)
            results = export_for_agents(library, root, readers, own, families, spared)
        else:
            spared = []
            if root.absolute().match(CLAUDE_SKILLS) or root.absolute().match(CODEX_SKILLS):
                here = project_at(root.absolute().parents[1], named)
                spared, library = spared_in(library, here), of_project(library, here, families)
            elif named:
                library = of_project(library, named, families)
            results = {str(root): export_folders(library, root, members=True, own=own, only=families, spared=spared)}
        return sum(results.values(), Export()).model_copy(update={"places": results})
