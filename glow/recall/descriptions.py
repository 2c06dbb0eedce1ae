"""Routing to priors without members, such as imported skills. They have no head, so their own words must do."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from glow.models.embedders import Vectors
from glow.recall.evidence import probability
from glow.recall.experience import corrected
from glow.recall.index import Index, Terms, pack
from glow.recall.match import Match
from glow.recall.passages import clean, prose, words
from glow.recall.similarity import centred, on_common_scale
from glow.records import Prior
from glow.text.words import is_attached

_STEM = 5
STOP_WORDS = """
a all also am an and any are as at back be been bill both but by call can cant co con cry de do done down due each
eg else etc even ever few fill find fire five for four from full get give go had has have he her here hers him his
how i ie if in inc into is it its keep last less ltd made many may me mill mine more most move much must my name
next nine no none nor not now of off on once one only onto or our ours out over own part per put re same see seem
she show side six so some such take ten than that the them then they thin this thru thus to too top two un up upon
us very via was we well were what when who whom why will with yet you your
"""
"""The short words of the Glasgow Information Retrieval Group's list, as scikit-learn has it, which a server may lack.

The stem of a longer one, such as "interest", stands for other words too.
"""
_UNSEEN_TEXTS = 10
"""Counted as if they held none of the terms, so that a library of one skill has weights too."""
_CONVINCING, _EVEN_FIT = 0.28, 0.2
"""The mean cosine at which a prior's own words make it as likely right as wrong, and the fit that this is given."""
_STEEPNESS = 10
"""What a fit of 1 more adds to the log-odds."""


def index_terms(priors: Mapping[int, Prior]) -> Terms:
    """TF-IDF rows for each prior, given by its place in the index: its name and description, then all of it."""
    summaries = [_terms(f"{_title(prior)} {prior.when}") for prior in priors.values()]
    wholes = [summary + _terms(clean(prior.text)) for summary, prior in zip(summaries, priors.values(), strict=True)]
    spread = Counter(term for whole in wholes for term in whole)
    rarity = {term: _rarity(count, len(priors)) for term, count in spread.items()}
    if priors:
        rarity |= dict.fromkeys(STOP_WORDS.split(), 0.0)
    places = {term: place for place, term in enumerate(sorted(rarity))}
    rows = [_unit({term: math.log1p(n) * rarity[term] for term, n in row.items()}) for row in (*summaries, *wholes)]
    return Terms(
        families=np.array(list(priors), dtype=np.int64),
        terms=pack(places),
        rarity=np.array([rarity[term] for term in places], dtype=np.float32),
        starts=np.cumsum([0, *map(len, rows)]),
        places=np.array([places[term] for row in rows for term in row], dtype=np.int64),
        weights=np.array([weight for row in rows for weight in row.values()], dtype=np.float32),
    )


class Descriptions:
    """Ranks by the mean of four cosines: meaning and terms, each against a prior's description and its text."""

    def __init__(self, index: Index) -> None:
        texts, terms = index.texts, index.terms
        self._families, self._rarity = terms.families, terms.rarity
        self._places = {term: place for place, term in enumerate(terms.terms.tobytes().decode().split())}
        shape = 2 * len(terms.families), len(self._places)
        self._weights = csr_array((terms.weights, terms.places, terms.starts), shape=shape).tocsc()
        first = texts.starts[terms.families]
        self._vectors = texts.vectors[np.concatenate([first + 1, first])]
        self._meanings, self._centre = centred(self._vectors, texts.centre), texts.centre
        self._texts = texts
        attached = [place for term, place in self._places.items() if is_attached(term)]
        self._is_unspaced = self._weights[:, attached].sum(axis=1)[: len(self._families)] > 0

    def match(self, instruction: str, vectors: Vectors, count: int) -> list[Match]:
        """The best `count`. `vectors` are those of the instruction's passages."""
        shape = -1, 2, len(self._families)
        meaning = (centred(vectors, self._centre) @ self._meanings.T).reshape(shape).mean(axis=1).max(axis=0)
        shared = self._shared(instruction).reshape(shape[1:])
        evidence = (meaning + shared.mean(axis=0)) / 2
        if is_attached(instruction):
            # An English encoder knows few of those characters, and finds any two texts in them alike.
            evidence[self._is_unspaced & ~shared.any(axis=0)] = 0
        best = np.argsort(-evidence, kind="stable")[:count]
        fits = np.interp(evidence[best], [-1, 0, _CONVINCING, 1], [-1, 0, _EVEN_FIT, 1])
        fits = corrected(self._texts, self._families[best], fits, instruction, vectors)
        # A description is not worded like a request, so its cosine is low: shared terms close their part of the gap.
        nearest = on_common_scale((vectors @ self._vectors.T).reshape(shape).max(axis=(0, 1)), self._centre)
        scores = nearest + (1 - nearest) * shared.max(axis=0)
        columns = self._families[best], np.minimum(scores[best], 1), fits, probability(_STEEPNESS * (fits - _EVEN_FIT))
        return [Match(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]

    def _shared(self, instruction: str) -> Vectors:
        """A term that no prior has still counts in the instruction's length: it shows another subject."""
        unseen = _rarity(0, len(self._families))
        asked = _unit(
            {
                term: math.log1p(count) * (self._rarity[self._places[term]] if term in self._places else unseen)
                for term, count in _terms(prose(instruction)).items()
            }
        )
        known = {self._places[term]: weight for term, weight in asked.items() if term in self._places}
        return np.asarray(self._weights[:, list(known)] @ np.array(list(known.values())), dtype=np.float32)


def _title(prior: Prior) -> str:
    """Its name, or its heading where that is in an unspaced script: no request has the name's Latin spelling."""
    heading = prior.text.partition("\n")[0]
    return heading if heading.startswith("#") and is_attached(heading) else prior.name


def _terms(text: str) -> Counter[str]:
    """The start of a word stands for its forms, in any language that inflects at the end.

    A single character of a script without spaces is most often a particle.
    """
    return Counter(word[:_STEM] for word in words(text) if len(word) > 1 or not is_attached(word))


def _rarity(holders: int, texts: int) -> float:
    return math.log((texts + _UNSEEN_TEXTS) / (holders + 0.5))


def _unit(weights: dict[str, float]) -> dict[str, float]:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items() if weight}
