"""The method: attempt, consolidate, gate, and again."""

import logging
from collections.abc import Sequence

from pydantic import Field

from glow.errors import require_extra
from glow.execution.executor import Executor
from glow.figures import fewer
from glow.gate.deciding import gate
from glow.gate.rules import NO_SKILLS
from glow.gate.split import Split
from glow.learn.checkpoint import Checkpoint
from glow.learn.practice import practise
from glow.learn.retries import Retries
from glow.models.chat import ChatModel
from glow.parts import Parts
from glow.propose.consolidate import consolidate
from glow.propose.hone.guards import repairing
from glow.records import Decision, Measured

log = logging.getLogger("glow")

_STOPPED = "Stopped after round %d of %d: no training task was solved and nothing changed, so another would repeat it."


class Learned(Measured):
    """The live version after `learn`, and each round's decision."""

    version: int
    decisions: list[Decision] = Field(repr=False)

    def __str__(self) -> str:
        """What is live, and what it gained."""
        gains = [
            f"On the gate tasks, version {made.version} gained {(made.lift or 0) * 100:+.1f} points over {rival}"
            + (f", with {fewer(made.saving)}." if made.saving and made.saving.ci else ".")
            for made, rival in zip(self.decisions, self.rivals, strict=True)
            if made.verdict == "accepted"
        ]
        if gains:
            return " ".join([f"Version {self.version} is live.", *gains])
        outcome = "The draft is not proven yet" if self.decisions[-1].verdict == "undecided" else "Nothing was learned"
        return f"{outcome}, so {f'version {self.version} stays' if self.version else 'no library is'} live."

    @property
    def rivals(self) -> list[str]:
        """For each round, what its draft was compared with, such as "no skills" or "version 1"."""
        names = {made.version_hash: f"version {made.version}" for made in self.decisions} | {"": NO_SKILLS}
        return [names.get(made.parent, "the version before it") for made in self.decisions]


def learn(parts: Parts, executor: Executor, model: ChatModel | None, split: Split, rounds: int) -> Learned:
    require_extra("hdbscan", "learn")  # Before any run is paid for.
    done = Checkpoint(executor, split, rounds, parts.settings.gate)
    for number in range(len(done.decisions), rounds):
        log.info("Round %d of %d", number + 1, rounds)

        # Tasks to runs: each attempt sees the live prior, and the local skill that its earlier attempts taught.
        served = parts.served(parts.store.live().library, split.train)
        retries = [Retries(task, each) for task, each in zip(split.train, served, strict=True)]
        embedder = parts.embedder_for([task.instruction for task in split.train])
        practise(executor, retries, model, embedder, parts.settings.learn, number, parts.scrubber.text)

        # Runs to cards, cards to families, and a prior for each family.
        draft = consolidate(parts, model, executor.budget, executor.pool, executor.progress)

        # Training tasks choose among the candidates, and gate tasks confirm. One error budget covers every round.
        unspent = parts.settings.gate.alpha - sum(each.level or 0 for each in done.decisions)
        repair = repairing(parts.settings.writer.words, split.train)
        decision = gate(parts, executor, draft, split.gate, split.train, unspent / (rounds - number), repair=repair)

        done.add(decision)
        log.info("Round %d: %s. %s", number + 1, decision.verdict, decision.reason)
        if number + 1 < rounds and _is_stuck(retries, decision):
            log.warning(_STOPPED, number + 1, rounds)
            break
    done.clear()
    return Learned(version=parts.store.live().number, decisions=done.decisions, **dict(executor.measured()))


def _is_stuck(retries: Sequence[Retries], decision: Decision) -> bool:
    """Partial credit is something to learn from, but only where it has led to a draft."""
    runs = [run for each in retries for run in each.runs]
    is_useful = any(run.passed or (run.soft and decision.changes) for run in runs)
    return not is_useful and decision.verdict != "accepted"
