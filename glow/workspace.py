"""A folder with a library, and the way in for everything that uses one."""

import os
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from glow.config import load_settings
from glow.errors import GlowError
from glow.models.embedders import CachedEmbedder, Embedder, open_embedder
from glow.recall.recaller import Recaller
from glow.recall.result import Recall
from glow.records import Draft, Library, Task, Version
from glow.store.evidence import Evidence
from glow.store.library import LibraryStore


class Workspace:
    """The given folder, or else `GLOW_HOME`, or else the current one. Safe to share between threads.

    `recall` and `recall_batch` are the public methods. The attributes wire GLoW's own parts together.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = Path(home or os.environ.get("GLOW_HOME") or ".").absolute()
        if self.home.is_file():
            raise GlowError(f"The workspace {self.home} is a file, not a folder.")
        self.settings = load_settings(self.home)
        self.store = LibraryStore(self.home / "library")
        self.evidence = Evidence(self.home / ".glow")
        self._live: tuple[str, Recaller] | None = None
        self._switching = threading.Lock()

    def recall(self, instruction: str, k: int = 1) -> Recall:
        """The context for an instruction: the base prior, with up to `k` family priors that fit."""
        return self.recall_batch([instruction], k)[0]

    def recall_batch(self, instructions: Sequence[str], k: int = 1) -> list[Recall]:
        """One answer for each instruction, in order, all from one version."""
        if k < 1:
            raise GlowError("`k` must be at least 1.")
        with self._switching:
            head = self.store.head()
            if self._live is None or self._live[0] != head:
                version = self.store.live()
                embedder = open_embedder(self.settings)
                self._live = version.hash, Recaller(version, embedder, self.settings, self.home / "indexes")
            recaller = self._live[1]
        return recaller.recall(instructions, k)

    @cached_property
    def embedder(self) -> Embedder:
        """For offline work, which meets the same texts again and again."""
        return CachedEmbedder(open_embedder(self.settings), self.evidence.shelf("vectors"))

    def recaller(self, version: Version) -> Recaller:
        """Routing for any library, committed or not, exactly as it would be served."""
        return Recaller(version, self.embedder, self.settings, self.home / "indexes")

    def contexts(self, library: Library, tasks: Sequence[Task]) -> list[str]:
        recalls = self.recaller(Version(library=library)).recall([task.instruction for task in tasks])
        return [recall.context for recall in recalls]

    def draft(self) -> Draft:
        draft = self.evidence.draft()
        if draft is None:
            raise GlowError("There is no draft: `glow consolidate` makes one from the stored runs.")
        return draft
