"""Clusters to families: split what mixes procedures, then merge what shares one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import product

from glow.distill import sql
from glow.distill.cards import Card
from glow.distill.views import rarity
from glow.distill.wording import VALUE

Group = list[Card]

_SAME_PROCEDURE = 0.65
_SAME_DATA = 0.4
_SAME_WORDS = 0.2
_CORE_SHARE = 0.6
_LOOKUP_WEIGHT = 0.3  # Runs of one procedure differ most in what they look up.


def refine(clusters: Sequence[Group]) -> list[Group]:
    cards = [card for cluster in clusters for card in cluster]
    lookups = {move.operation for card in cards for move in card.trace if move.action.is_lookup}
    weights = {
        feature: weight * (_LOOKUP_WEIGHT if feature.removesuffix(" again") in lookups else 1)
        for feature, weight in rarity(cards).items()
    }
    groups = [group for cluster in clusters for group in _split(cluster, weights)]
    # A merge by wording can drop an optional step from a core, and so make two cores equal.
    return _merge_by_procedure(_merge_by_wording(_merge_by_procedure(groups)))


def core(cards: Sequence[Card]) -> tuple[str, ...]:
    """The operations that most of the cards use, sorted."""
    counts = Counter(feature for card in cards for feature in card.skeleton)
    return tuple(sorted(feature for feature, count in counts.items() if count >= _CORE_SHARE * len(cards)))


def _split(cluster: Group, weights: Mapping[str, float]) -> list[Group]:
    """Each card follows the commonest procedure that is near enough to its own."""
    alike: dict[tuple[bool, frozenset[str]], Group] = defaultdict(list)
    for card in cluster:
        # Without actions, only the words can show that a cluster is mixed.
        words = frozenset(card.gist) - {VALUE} | frozenset(card.skill.lower().split())
        alike[bool(card.skeleton), frozenset(card.skeleton) or words].append(card)
    leaders: dict[tuple[bool, frozenset[str]], Group] = {}
    for (acts, features), cards in sorted(alike.items(), key=lambda item: -len(item[1])):
        floor = _SAME_PROCEDURE if acts else _SAME_WORDS
        near = (
            key for key in leaders if key[0] == acts and _overlap(key[1], features, weights if acts else {}) >= floor
        )
        leaders.setdefault(next(near, (acts, features)), []).extend(cards)
    return list(leaders.values())


def _overlap(one: frozenset[str], other: frozenset[str], weights: Mapping[str, float]) -> float:
    shared, either = (sum(weights.get(feature, 1) for feature in sorted(side)) for side in (one & other, one | other))
    return shared / either if either else 0


def _merge_by_procedure(groups: Sequence[Group]) -> list[Group]:
    merged: dict[Hashable, Group] = defaultdict(list)
    for index, group in enumerate(groups):
        merged[core(group) or index] += group
    return list(merged.values())


def _merge_by_wording(groups: Sequence[Group]) -> list[Group]:
    """Join a group to a larger one that is asked for in the same words and solved in a variant of the same way."""
    merged: list[Group] = []
    hosts: dict[Hashable, list[int]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: (all(card.is_hard_coded for card in group), -len(group))):
        votes = Counter(index for card in group for index in {i for words in _wordings(card) for i in hosts[words]})
        fitting = (i for i, count in votes.most_common(3) if 2 * count >= len(group) and _variants(merged[i], group))
        host = next(fitting, len(merged))
        if host == len(merged):
            merged.append([])
        merged[host] += group
        for wording in {card.gist for card in group}:
            if host not in hosts[wording]:
                hosts[wording].append(host)
    return merged


def _wordings(card: Card) -> set[tuple[str, ...]]:
    """A hard-coded query does not show which words of its instruction are the value, so any may be."""
    words = card.gist
    spans = product(range(len(words)), (1, 2, 3)) if card.is_hard_coded else ()
    return {words, *((*words[:start], VALUE, *words[start + size :]) for start, size in spans)}


def _variants(host: Group, guest: Group) -> bool:
    """Whether one only adds steps to the other, or both are queries of much the same tables and columns."""
    if (names := _query_names(host[0])) and (others := _query_names(guest[0])):
        return _overlap(names, others, {}) >= _SAME_DATA
    one, other = set(core(host)), set(core(guest))
    return one <= other or other <= one


def _query_names(card: Card) -> frozenset[str]:
    return frozenset(name for move in card.trace if move.action.kind == "sql" for name in sql.names(move.operation))
