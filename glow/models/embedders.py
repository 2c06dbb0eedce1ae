"""Text to unit vectors."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat

from glow.config import Settings
from glow.errors import ModelError
from glow.models.cache import Cache
from glow.models.hub import downloadable, unavailable
from glow.models.onnx import onnx_form
from glow.records import Record, digest

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    identity: str
    """Differs whenever the vectors would."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each of one or more texts."""
        ...


def open_embedder(settings: Settings) -> Embedder:
    return EndpointEmbedder(settings) if settings.embedder.base_url else SentenceEmbedder(settings.embedder.name)


def open_encoder(settings: Settings) -> Embedder:
    """The embedder as routing uses it, for indexes and queries alike: through ONNX Runtime where it can be."""
    own = settings.embedder
    return (None if own.base_url else onnx_form(own.name, own.onnx)) or open_embedder(settings)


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
        return SentenceTransformer(name, local_files_only=not downloadable(name))
    except Exception as error:  # The errors of a damaged folder have no narrower base.
        raise unavailable(name, error) from error


class _Row(Record):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Rows(Record):
    data: list[_Row]


class EndpointEmbedder:
    _BATCH = 128

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.identity = f"{settings.embedder.name} at {re.sub('//[^/]*@', '//', settings.embedder.base_url)}"

    @cached_property
    def _client(self) -> Any:
        from glow.models.endpoint import connect

        return connect(self._settings, self._settings.embedder.base_url)

    def embed(self, texts: Sequence[str]) -> Vectors:
        from glow.models.endpoint import answer

        rows: list[list[float]] = []
        for start in range(0, len(texts), self._BATCH):
            batch = [text or " " for text in texts[start : start + self._BATCH]]  # OpenAI refuses an empty text.
            options = {"model": self._settings.embedder.name, "input": batch, "encoding_format": "float"}
            create = self._client.embeddings.with_raw_response.create
            data = answer(self.identity, create, options, _Rows, self._settings.run.retries).data
            rows += [row.embedding for row in sorted(data, key=lambda row: row.index)]
        if len(rows) != len(texts) or len({len(row) for row in rows}) != 1:
            raise ModelError(f"The model {self.identity} did not give one vector of one length for each text.")
        vectors = np.array(rows, dtype=np.float32)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors


class CachedEmbedder:
    """Embeds only what it has not seen, and keeps it piece by piece, so that an outage loses little."""

    _PIECE = 512

    def __init__(self, embedder: Embedder, cache: Cache) -> None:
        self.identity = embedder.identity
        self._embedder = embedder
        self._cache = cache

    def embed(self, texts: Sequence[str]) -> Vectors:
        keys = {text: digest(self.identity, text) for text in texts}
        known = self._cache.get_many(list(keys.values()))
        new = [text for text, key in keys.items() if key not in known]
        for start in range(0, len(new), self._PIECE):
            piece = new[start : start + self._PIECE]
            fresh = {keys[text]: row.tobytes() for text, row in zip(piece, self._embedder.embed(piece), strict=True)}
            self._cache.put_many(fresh)
            known |= fresh
        return np.stack([np.frombuffer(known[keys[text]], dtype=np.float32) for text in texts])
