"""How far a long call has come: on stderr, or under a notebook's cell."""

import html
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from glow.figures import duration
from glow.records.escaping import visible

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_QUIET_SECONDS = 20
_REDRAW_SECONDS = 0.2


class ProgressDisplay:
    """Words each stage's state, and shows nothing. `spent` says what the call has spent so far."""

    def __init__(self, spent: Callable[[], str] | None = None, at_once: int = 1) -> None:
        self._spent, self._at_once = spent, at_once
        self._started = self._shown = time.monotonic()

    def __call__(self, stage: str, done: int, total: int, unit: str = "runs") -> None:
        if not done:
            self._started = self._shown = time.monotonic()
        state = f"{done}/{total} {unit}" + (f", {self._spent()}" if self._spent else "")
        if done == total:
            self._end(stage, f"{state}, took {duration(time.monotonic() - self._started)}")
        else:
            self._show(stage, done, total, state + self._left(done, total))

    def bytes(self, stage: str, done: int, total: int) -> None:
        if done < total:
            self._show(stage, done, total, f"{done / 1e6:,.0f}/{total / 1e6:,.0f} MB{self._left(done, total)}")

    def close(self) -> None:
        """Take away what is still shown."""

    def _left(self, done: int, total: int) -> str:
        if done < self._at_once:  # The first to end has taken as long as all that started with it.
            return ""
        return f", {duration((time.monotonic() - self._started) * (total - done) / done)} left"

    def _is_due(self, seconds: float) -> bool:
        if is_due := time.monotonic() - self._shown > seconds:
            self._shown = time.monotonic()
        return is_due

    def _show(self, stage: str, done: int, total: int, state: str) -> None:
        """A stage that is under way."""

    def _end(self, stage: str, state: str) -> None:
        """A stage that is over."""


class _OnStderr(ProgressDisplay):
    """A bar for each stage on a terminal, and a line now and then anywhere else."""

    def __init__(self, spent: Callable[[], str] | None, at_once: int) -> None:
        super().__init__(spent, at_once)
        columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[state]}")
        self._bar = Progress(*columns, console=stderr, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("", state="")

    def _show(self, stage: str, done: int, total: int, state: str) -> None:
        if stderr.is_terminal:
            self._bar.update(self._task, description=stage, completed=done, total=total, state=state)
            self._bar.start()
        elif self._is_due(_QUIET_SECONDS):
            stderr.print(visible(f"{stage}: {state}"))

    def _end(self, stage: str, state: str) -> None:
        self.close()
        stderr.print(visible(f"{stage}: {state}"))

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _InNotebook(ProgressDisplay):
    """One line for each stage, which is drawn again in place. It needs no widgets."""

    _line: Any = None

    def _show(self, stage: str, done: int, total: int, state: str) -> None:
        if not done or self._is_due(_REDRAW_SECONDS):
            self._draw(done / total, f"{stage}: {state}")

    def _end(self, stage: str, state: str) -> None:
        self._draw(1, f"{stage}: {state}")
        self._line = None

    def _draw(self, share: float, text: str) -> None:
        page = {"text/html": f'<progress value="{share:.3f}"></progress> {html.escape(text)}', "text/plain": text}
        if self._line:
            self._line.update(page, raw=True)
        else:
            self._line = import_module("IPython.display").display(page, raw=True, display_id=True)


def open_progress(is_shown: bool, spent: Callable[[], str] | None = None, at_once: int = 1) -> ProgressDisplay:
    """`at_once` is how many runs are made at a time."""
    if not is_shown:
        return ProgressDisplay()
    return _InNotebook(spent, at_once) if stderr.is_jupyter else _OnStderr(spent, at_once)
