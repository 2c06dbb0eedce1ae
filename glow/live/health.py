"""How a version's priors fare in use."""

from collections import defaultdict
from collections.abc import Set
from statistics import fmean

from glow.live.decline import HISTORY, Fall, fall
from glow.live.findings import Gap, Success, gaps, is_harmful, is_stale, redundant, success, works_alike
from glow.records import Library, Record
from glow.records.savings import omitted
from glow.store.archive import archived
from glow.store.library import LibraryStore
from glow.store.past import Past
from glow.store.pins import read_pins
from glow.store.traffic import Traffic, Use
from glow.store.traffic_rows import FeedbackRow
from glow.store.trial import PREFIX

_RECENT = 100
_GAPS = 20


class FormerPrior(Record):
    """A family as it was in the last version that served it."""

    name: str
    version: int
    version_hash: str


class PriorHealth(Record):
    """One prior's use and success on live traffic, and what is amiss with it."""

    family: str | None
    """None for the recalls that matched no family."""
    name: str | None
    """None too for a family that the version neither has nor has archived."""
    former: FormerPrior | None = omitted()
    """For a family that the version does not have, as after a rollback."""
    recalls: int
    feedback: int
    score: float | None
    """The mean of that feedback, where it tells of success."""
    steps: float | None = omitted()
    """The mean where feedback gives them, as are `errors` and `tokens`."""
    errors: float | None = omitted()
    tokens: float | None = omitted()
    inferred: int = omitted(0)
    """How much of the feedback was inferred from transcripts."""
    recent: Success | None
    """With its present procedure."""
    falling: Fall | None = None
    stale: bool = False
    harmful: bool = False
    redundant_with: str | None = None
    """The name of the prior that it repeats."""
    pinned: bool = False
    standing: bool = omitted(False)
    """It comes with every recall in its project, whether or not a family matches."""


class Health(Record):
    """How a version's priors fare on live traffic, and which instructions matched none."""

    recalls: int
    feedback: int
    fallback_rate: float | None
    families: list[PriorHealth]
    """Most used first."""
    unmatched: list[Gap]
    archived: list[str]


def examine(library: Library, store: LibraryStore, traffic: Traffic) -> Health:
    recalls, use, pins = traffic.recalls(), traffic.use(), read_pins(store.root)
    everyone, times = [served.time for served in recalls], defaultdict[str, list[float]](list)
    for served in recalls:
        for family in (*(served.all or [""]), *served.standing):
            times[family].append(served.time)
    scores = {family: traffic.scores(family, HISTORY) for family, each in use.items() if each.feedback}
    earlier = outdated(library, store, traffic)
    recent = {family: success(traffic.scores(family, _RECENT, but=earlier[family])) for family in scores}
    names, beside = {prior.family: prior.name for prior in library.priors}, _beside_standing(traffic)
    routed = {prior.family: prior.is_routed for prior in library.priors}
    away = {prior.family: prior.name for prior in archived(store, library)}
    gone = use.keys() - names.keys() - {""}
    serving = {served.recall_id.partition(".")[0] for served in recalls if served.family in gone}
    former = _former(gone, serving | traffic.versions(), store) if gone else {}
    # A fix is served within a run, which is not logged. A project's priors rest while people work on another.
    unlogged = {prior.family for prior in library.priors if prior.error and not prior.standing}
    may_rest = {prior.family for prior in library.priors if prior.project}
    heirs = redundant(library.priors, {family: (family in pins, len(times[family])) for family in names})

    def row(family: str) -> PriorHealth:
        if family in names and not routed[family]:
            # All of its project's episodes have it, so nothing tells its effect from theirs, and it gets no finding.
            facts = {"family": family, "name": names[family], "recalls": len(times[family]), "pinned": family in pins}
            return PriorHealth.model_validate(facts | _outcomes(beside[family]) | {"standing": True})
        counts = use.get(family, Use(0, 0, None))._replace(recalls=len(times[family]))._asdict()
        name = names.get(family) or away.get(family)
        plain = PriorHealth(
            family=family or None, name=name, former=former.get(family), recent=recent.get(family), **counts
        )
        findings = {
            "falling": fall(scores.get(family, [])),
            "stale": family not in may_rest and is_stale(times[family], everyone),
            "harmful": is_harmful(plain.recent, recent.get("")),
            "redundant_with": heirs[family].name if family in heirs else None,
            "pinned": family in pins,
        }
        return plain.model_copy(update=findings) if family in names else plain

    listed = [family for family in (*names, *sorted(use.keys() - names)) if family not in unlogged]
    return Health(
        recalls=len(recalls),
        feedback=sum(each.feedback for each in use.values()),
        fallback_rate=len(times[""]) / len(recalls) if recalls else None,
        families=sorted(map(row, listed), key=lambda each: -each.recalls),
        unmatched=gaps(traffic.unmatched())[:_GAPS],
        archived=sorted(away.values()),
    )


def _former(families: Set[str], versions: Set[str], store: LibraryStore) -> dict[str, FormerPrior]:
    """Those of the families that one of these versions has, each from the latest."""
    past, found = Past(store.root), dict[str, FormerPrior]()
    for version in past.load_kept(known for known in reversed(past.hashes()) if known in versions):
        for prior in version.library.priors:
            if prior.family in families and prior.family not in found:
                found[prior.family] = FormerPrior(name=prior.name, version=version.number, version_hash=version.hash)
        if len(found) == len(families):
            break
    return found


def _beside_standing(traffic: Traffic) -> defaultdict[str, list[FeedbackRow]]:
    """By standing prior, one report for each episode that it was served in, without those of a live trial's draft."""
    found = defaultdict[str, dict[str, FeedbackRow]](dict)
    for served, told in traffic.judged():
        for family in () if told.version_hash.startswith(PREFIX) else served.standing:
            found[family][told.episode] = told
    return defaultdict(list, {family: list(each.values()) for family, each in found.items()})


def _outcomes(reports: list[FeedbackRow]) -> dict[str, object]:
    scores = [each.soft for each in reports]
    counts = {"feedback": len(scores), "inferred": sum(each.inferred for each in reports)}
    return counts | {"score": fmean(scores) if scores else None, "recent": success(scores[-_RECENT:])}


def outdated(library: Library, store: LibraryStore, traffic: Traffic) -> defaultdict[str, set[str]]:
    """By family, the versions in which it had another procedure. Their outcomes say nothing of this one."""
    past, priors = Past(store.root), {prior.family: prior for prior in library.priors}
    found = defaultdict[str, set[str]](set)
    served = traffic.versions().intersection(past.hashes())
    if removed := served.difference(["", *past.kept()]):  # Nothing tells what those served.
        found |= {family: set(removed) for family in priors}
    for version in past.load_kept(served):
        for old in version.library.priors:
            if not works_alike(old, priors.get(old.family, old)):
                found[old.family].add(version.hash)
    return found
