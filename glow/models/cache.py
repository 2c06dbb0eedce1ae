"""Where a model's answers are remembered."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Cache(Protocol):
    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]: ...

    def put_many(self, values: Mapping[str, bytes]) -> None: ...
