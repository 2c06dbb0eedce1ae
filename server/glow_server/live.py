"""The version that is served. It follows `HEAD`, and moves only to a version that is whole and indexed."""

import logging
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glow import GlowError, Recall, Workspace

log = logging.getLogger("glow")


@dataclass(frozen=True, eq=False)
class Served:
    """One version, ready to answer."""

    hash: str
    number: int
    recall: Callable[[Sequence[str], int], list[Recall]]


class Live:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.served = self.open(None)
        self.problem: str | None = None
        """Why `HEAD` is not what is served."""

    def open(self, version: str | int | None) -> Served:
        """Slow the first time: it checks the version's hashes, and loads its index and the encoder."""
        recaller = self._workspace.served(version)
        name = recaller.version.hash or "0"
        recaller.prepare(ask=lambda: self._index(name))
        recaller.recall(["ready"])
        return Served(name, recaller.version.number, recaller.recall)

    def follow(self) -> None:
        store = self._workspace.store
        try:
            # A copy or a checkout may take HEAD away for a moment, and that is no return to the empty library.
            if self.served.number and not (store.root / "HEAD").exists():
                raise GlowError(f"{store.root / 'HEAD'} is missing.")
            if (store.head() or "0") != self.served.hash:
                self.served = self.open(None)
                log.info("Serving version %d.", self.served.number)
        except (GlowError, OSError) as error:
            if str(error) != self.problem:
                log.warning("Still serving version %d. %s", self.served.number, error)
            self.problem = str(error)
        else:
            self.problem = None

    def _index(self, version: str) -> None:
        """In a child, so that answers keep their speed and the memory goes back."""
        places = map(str, (self._workspace.home, self._workspace.indexes))
        command = [sys.executable, "-P", "-m", "glow_server.indexer", *places, version]
        child = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if child.returncode:
            cause = child.stderr.strip().rpartition("\n")[2] or f"its process ended with {child.returncode}."
            raise GlowError(f"Cannot index version {version}: {cause}")
