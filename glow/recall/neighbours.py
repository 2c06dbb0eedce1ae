"""Nearest vectors, with FAISS: exact in a small library, and through inverted lists in a large one."""

import math

import faiss
import numpy as np

from glow.models.embedders import Vectors
from glow.recall.similarity import Rows

_EXACT_UP_TO = 4096
_PROBES = 12


def partition(vectors: Vectors) -> Vectors:
    """The centroids of the inverted lists, or none. Seeded, so that every replica builds the same index."""
    if len(vectors) <= _EXACT_UP_TO:
        return vectors[:0]
    lists = 2 * math.isqrt(len(vectors))
    kmeans = faiss.Kmeans(vectors.shape[1], lists, niter=10, spherical=True, seed=0, min_points_per_centroid=1)
    kmeans.train(vectors)
    return np.asarray(kmeans.centroids, dtype=np.float32)


class Neighbours:
    def __init__(self, vectors: Vectors, centroids: Vectors) -> None:
        width = vectors.shape[1]
        self._index = faiss.IndexFlatIP(width)
        if len(centroids):
            self._index.add(centroids)
            self._index = faiss.IndexIVFFlat(self._index, width, len(centroids), faiss.METRIC_INNER_PRODUCT)
            self._index.nprobe = _PROBES
        self._index.add(vectors)

    def near(self, queries: Vectors, count: int) -> Rows:
        """Up to `count` rows for each query, merged: every query's nearest first, then their second nearest."""
        rows = self._index.search(queries, min(count, self._index.ntotal))[1].T.ravel()
        return distinct(rows[rows >= 0])


def distinct(values: Rows) -> Rows:
    """Without repeats, in order of first appearance."""
    return values[np.sort(np.unique(values, return_index=True)[1])]
