"""Text to unit vectors."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from glow.config import Settings
from glow.errors import ModelError
from glow.models.cache import Cache
from glow.records import digest

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    identity: str
    """Differs whenever the vectors would."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each of one or more texts."""
        ...


def open_embedder(settings: Settings) -> Embedder:
    return EndpointEmbedder(settings) if settings.embedder.base_url else SentenceEmbedder(settings.embedder.name)


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        self.identity = name

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = _load(self.identity).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)


@cache
def _load(name: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot load the embedder {name}: check the name and the network, or set `embedder.name` to a folder."
        ) from error


class EndpointEmbedder:
    _BATCH = 128

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.identity = f"{settings.embedder.name} at {settings.embedder.base_url}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        from glow.models.endpoint import connect, explained

        client = connect(self._settings, self._settings.embedder.base_url)
        rows: list[list[float]] = []
        with explained(self.identity):
            for start in range(0, len(texts), self._BATCH):
                batch = list(texts[start : start + self._BATCH])
                rows += [
                    row.embedding
                    for row in client.embeddings.create(model=self._settings.embedder.name, input=batch).data
                ]
        vectors = np.array(rows, dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


class CachedEmbedder:
    """Embeds only what it has not seen."""

    def __init__(self, embedder: Embedder, cache: Cache) -> None:
        self.identity = embedder.identity
        self._embedder = embedder
        self._cache = cache

    def embed(self, texts: Sequence[str]) -> Vectors:
        keys = {text: digest(self.identity, text) for text in texts}
        known = self._cache.get_many(list(keys.values()))
        if new := [text for text, key in keys.items() if key not in known]:
            fresh = {keys[text]: row.tobytes() for text, row in zip(new, self._embedder.embed(new), strict=True)}
            self._cache.put_many(fresh)
            known |= fresh
        return np.stack([np.frombuffer(known[keys[text]], dtype=np.float32) for text in texts])
