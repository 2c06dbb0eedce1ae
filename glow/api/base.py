"""What all of `Workspace`'s groups of methods share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from glow.config import Settings
from glow.errors import WrongUsage
from glow.parts import Parts

PathLike = str | os.PathLike[str]


class WorkspaceBase:
    def __init__(
        self, home: PathLike | None = None, *, preset: Literal["paper"] | None = None, progress: bool = True
    ) -> None:
        """`preset="paper"` uses the paper's method. `progress=False` hides the progress of long calls."""
        if preset not in (None, "paper"):
            raise WrongUsage(f'There is no preset `{preset}`: give "paper", or none.')
        self._parts, self._shows_progress = Parts(home), progress
        if preset:
            self._parts.settings = self._parts.settings.with_paper_method()

    @property
    def home(self) -> Path:
        """The workspace's folder."""
        return self._parts.home

    @property
    def settings(self) -> Settings:
        """Those of `glow.toml` and the `GLOW_` variables, as they were when the workspace was opened."""
        return self._parts.settings

    @property
    def has_draft(self) -> bool:
        """Whether a draft waits for the gate."""
        return self._parts.private_store.exists() and self._parts.private_store.draft() is not None

    def __repr__(self) -> str:
        return f"Workspace({str(self.home)!r})"


def paths_in(given: object) -> list[Path]:
    """One path, or several."""
    several = [given] if isinstance(given, str | os.PathLike) else given
    try:
        return [Path(each).expanduser() for each in several]  # type: ignore[attr-defined]
    except TypeError:
        raise WrongUsage(f"Give a path or a list of paths, not {type(given).__name__}.") from None


def names_in(given: str | Iterable[str]) -> list[str]:
    """One name, or several."""
    return [given] if isinstance(given, str) else list(given)


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, int) or value < least:
        raise WrongUsage(f"`{name}` must be a whole number of at least {least}, not {value!r}.")


def check_split(split: object) -> None:
    if not isinstance(split, bool):
        raise WrongUsage("`split` is True or False. The setting `run.holdout` gives the share.")
