"""From instructions to the contexts that one version serves for them."""

from collections.abc import Sequence
from pathlib import Path

from glow.config import Settings
from glow.models.embedders import Embedder
from glow.procedure import Procedure, weave
from glow.recall.result import Candidate, Recall, ServedPrior
from glow.records import Version


class Recaller:
    def __init__(self, version: Version, embedder: Embedder, settings: Settings, indexes: Path) -> None:
        self._version, self._embedder, self._settings = version, embedder, settings

    def recall(self, instructions: Sequence[str], k: int = 1) -> list[Recall]:
        version, library, prefix = self._version, self._version.library, self._settings.embedder.query_prefix
        rows = [(p, text) for p in library.priors for text in [p.text, *(prefix + m.instruction for m in p.members)]]
        found: list[list[Candidate]] = [[] for _ in instructions]
        if rows and instructions:
            import faiss

            vectors = self._embedder.embed([text for _, text in rows])
            index = faiss.IndexFlatIP(vectors.shape[1])
            index.add(vectors)
            scores, ids = index.search(self._embedder.embed([prefix + text for text in instructions]), 1)
            found = [
                [Candidate(family=rows[i][0].family, name=rows[i][0].name, score=float(s), confidence=float(s))]
                for s, i in zip(scores[:, 0], ids[:, 0], strict=True)
            ]
        texts = {prior.family: prior.text for prior in library.priors}
        answers = []
        for candidates in found:
            served = [
                ServedPrior(
                    family=c.family,
                    name=c.name,
                    score=c.score,
                    text=texts[c.family],
                    procedure=Procedure.parse(texts[c.family]),
                )
                for c in candidates
                if c.score >= self._settings.recall.threshold
            ]
            answers.append(
                Recall(
                    version=version.number,
                    family=served[0].family if served else None,
                    name=served[0].name if served else None,
                    score=candidates[0].score if candidates else 0,
                    verified=version.verified,
                    context=weave(library.base, [prior.text for prior in served]),
                    priors=served,
                    base=library.base,
                    reason="The nearest prior is above the threshold." if served else "No prior is near enough.",
                    candidates=candidates,
                )
            )
        return answers
