"""Where a consolidation's pieces of work are done, how far it has come, and when it stops."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from glow.execution.executor import Progress
from glow.execution.pools import Pool
from glow.models.embedders import Embedder, Vectors

T = TypeVar("T")
R = TypeVar("R")

_BRIEF_SECONDS = 1
_CARDS, _TEXTS = 100, 256


@dataclass(frozen=True)
class Pace:
    cluster: Pool | None = None
    progress: Progress | None = None
    may_stop: Callable[[], None] = field(default=lambda: None)
    """It is called between pieces of work, and raises to end the consolidation."""

    def each(self, function: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
        """Like `map`. On a cluster, only so many jobs are taken ahead as keep it busy."""
        if not self.cluster:
            yield from map(function, jobs)
            return
        waiting = deque[Future[R]]()
        for job in jobs:
            waiting.append(self.cluster.submit(function, job))
            if len(waiting) > self.cluster.size:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def stage(self, name: str, total: int, unit: str = "runs") -> Callable[[int], None]:
        """What to call with the number that is done, once that much is saved. A brief stage is never shown."""
        started, is_shown = time.monotonic(), False

        def reach(done: int) -> None:
            nonlocal is_shown
            if self.progress and not is_shown and done < total and time.monotonic() - started >= _BRIEF_SECONDS:
                is_shown = True
                self.progress(name, 0, total, unit)
            if self.progress and is_shown:
                self.progress(name, done, total, unit)
            self.may_stop()

        return reach

    def cards(self, make: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        reach, cards = self.stage("Reading tasks", len(tasks), "tasks"), list[R]()
        for made in self.each(partial(_each_of, make), _pieces(tasks, _CARDS)):
            cards += made
            reach(len(cards))
        return cards


@dataclass(frozen=True)
class PacedEmbedder:
    embedder: Embedder
    pace: Pace

    @property
    def identity(self) -> str:
        return self.embedder.identity

    def embed(self, texts: Sequence[str]) -> Vectors:
        distinct, vectors = list(dict.fromkeys(texts)), dict[str, Vectors]()
        reach = self.pace.stage("Embedding", len(distinct), "texts")
        for piece in _pieces(distinct, _TEXTS):
            vectors |= zip(piece, self.embedder.embed(piece), strict=True)
            reach(len(vectors))
        return np.stack([vectors[text] for text in texts])


def _each_of(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return list(map(function, items))


def _pieces(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
