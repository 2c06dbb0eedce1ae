"""From runs to the priors that they support, each with its id and its name."""

import logging
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from glow.config import Settings
from glow.distill.cards import Card
from glow.distill.families import Family, find_families
from glow.distill.families.lineage import identify
from glow.distill.families.signatures import model_signatures
from glow.distill.families.views import embed_cards
from glow.distill.projects.corrections.worded import worded_corrections
from glow.distill.projects.procedures import placed, recurring
from glow.distill.projects.rules import rules
from glow.distill.small_talk import without_small_talk
from glow.distill.wording import free_name
from glow.distill.writing import Writers
from glow.figures import counted
from glow.models.cache import Cache
from glow.models.embedders import EmbedderFor
from glow.projects import project_key
from glow.propose.consolidate.material import Project, material, read_project
from glow.propose.consolidate.notebook import Notebook
from glow.propose.consolidate.pace import Pace
from glow.records import Prior, digest
from glow.store.private_store import Shelf

log = logging.getLogger("glow")


class _Names:
    """Gives each family a name that no other has. One that had a name keeps it."""

    def __init__(self, known: Sequence[Prior]) -> None:
        self._names = {prior.family: prior.name for prior in known}
        self._taken = {prior.name for prior in known}

    def of(self, family: str, wanted: str, renames: bool = False) -> str:
        """With `renames`, it takes the wanted name in place of its own, if that is free."""
        if family not in self._names or (renames and wanted not in self._taken):
            self._names[family] = free_name([wanted], self._taken)
            self._taken.add(self._names[family])
        return self._names[family]


def _settled(candidates: Sequence[Prior], project: str | None, is_workflow: bool, names: _Names) -> list[Prior]:
    """In their project, and with their writer's name if that is free."""
    name = names.of(candidates[0].family, candidates[0].name, renames=True)
    return [
        prior.model_copy(update={"project": project, "workflow": is_workflow, "name": name}) for prior in candidates
    ]


@dataclass(frozen=True)
class Author:
    settings: Settings
    embedder_for: EmbedderFor
    writers: Writers
    known: Sequence[Prior] = ()
    """Earlier priors, whose ids and names their families keep."""
    closed: Container[str] = ()
    """The families that are not to be written."""
    signatures: Shelf | None = None
    rules: Cache | None = None
    """These two keep what a model has answered."""
    rule_ids: Cache | None = None
    pace: Pace = field(default_factory=Pace)
    written: Cache | None = None
    """It keeps fresh priors until they are in a draft."""

    def write(self, notebook: Notebook, stored: Container[str]) -> tuple[list[Family], list[list[Prior]]]:
        """The families that are of no one project; and for each prior its candidates, the draft's first.

        `stored` are the tasks that have runs.
        """
        log.info("Reading %s", counted(sum(notebook.listing.projects.values()), "run"))
        projects, names = [read_project(notebook, key) for key in notebook.listing.projects], _Names(self.known)
        cards, unread = material(notebook, projects, self.settings.families.most_runs)
        coding = {project.name for project in projects if project.is_coding}
        coding_keys, of_no_project = set(map(project_key, coding)), cards.pop("", [])
        owned = placed({project: self.families(own) for project, own in recurring(cards, coding).items()}, coding)
        workflows = {each for own in owned.values() for each in own if project_key(each.runs[0].project) in coding_keys}
        general = [*self.families(of_no_project), *owned.pop(None, [])]
        if procedures := len(general) + sum(map(len, owned.values())):
            log.info("Writing %s", counted(procedures, "procedure"))
        written = []
        for project, families in [(None, general), *owned.items()]:
            identified = zip(families, self._identified(project, families, names), strict=True)
            wanted = [(family, id, name) for family, (id, name) in identified if id not in self.closed]
            reach = self.pace.stage("Writing priors", len(wanted), "families")
            for done, priors in enumerate(self.writers.write_all(wanted, stored, unread, self.pace.each, self.written)):
                written.append(_settled(priors, project, wanted[done][0] in workflows, names))
                reach(done + 1)
        return general, written + [[prior] for prior in self._unrouted(projects, names)]

    def families(self, cards: Sequence[Card]) -> list[Family]:
        """With the model writer, the model words the signatures that are not kept yet."""
        embedder = self.embedder_for([card.instruction for card in cards])
        cards = without_small_talk(cards, embedder)
        views, founders = self.settings.families.views, [card for card in cards if card.best]
        if not founders:
            return []
        log.info("Grouping %s by procedure", counted(len(founders), "task"))
        model, signatures = self.writers.model if "model" in self.settings.writer.use else None, {}
        if model and self.signatures and (views.short_signature or views.long_signature):
            # A skeleton already says what a model would be paid to put in words.
            unsigned = [card for card in founders if not card.family and not (views.skeleton and card.skeleton)]
            signatures = model_signatures(unsigned, model, self.signatures)
        vectors = embed_cards(founders, signatures, views, embedder, self.settings.embedder.query_prefix)
        families = find_families(founders, [card for card in cards if not card.best], vectors, self.settings.families)
        if apart := len(cards) - sum(len(family.cards) for family in families):
            log.info("In no family, for want of a run that shows the way: %s.", counted(apart, "task"))
        return families

    def _identified(self, project: str | None, families: Sequence[Family], names: _Names) -> list[tuple[str, str]]:
        """Two projects may have one procedure and the same requests, and must not share an id."""
        own = [prior for prior in self.known if prior.is_routed and project_key(prior.project) == project_key(project)]
        earlier, identities = {prior.family for prior in own}, []
        for id, name in identify(families, own):
            family = digest(id, project_key(project))[:12] if project and id not in earlier else id
            identities.append((family, names.of(family, name, renames=family in earlier)))
        return identities

    def _unrouted(self, projects: Sequence[Project], names: _Names) -> Iterator[Prior]:
        for project in (each for each in projects if each.key):
            corrections = project.corrections
            if model := self.writers.model:
                corrections = list(worded_corrections(project.name, project.said, model, self.rules))
            said = rules(project.name, corrections, self.embedder_for([]), self.rule_ids)
            for prior in (each for each in (*project.practice, *said) if each.family not in self.closed):
                yield self.writers.keeping_edits(prior).model_copy(update={"name": names.of(prior.family, prior.name)})
