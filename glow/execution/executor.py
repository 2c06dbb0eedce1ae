"""The one way to run an agent. A task's arms are run together, and are reused together or not at all."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from glow.execution.agents import Attempt
from glow.execution.budget import Budget
from glow.execution.dispatch import Arms, Dispatcher
from glow.execution.job import Job
from glow.execution.outages import Errors
from glow.execution.pools import Pool
from glow.execution.recheck import Recheck
from glow.execution.runner import Outcome, Runner
from glow.execution.work_done import WorkCheck
from glow.figures import listed
from glow.records import Measured, Record, Run, Task, Usage
from glow.redaction import redacted, right_answers
from glow.store.private_store import PrivateStore
from glow.store.runs import RunStore

log = logging.getLogger("glow")

_SPOILT = (
    "Not run again: %s. One arm's work could not be judged, and a second chance would favour that arm. "
    "Mend the agent or the verifier, or start anew with --fresh."
)

Item = TypeVar("Item")
Result = TypeVar("Result")


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int, unit: str = "runs") -> None: ...


class Tally(Record):
    """All that an agent's runs have cost in this workspace."""

    runs: int = 0
    seconds: float = 0
    usage: Usage = Usage()
    passes: int = 0
    fails: int = 0

    @property
    def pass_rate(self) -> float:
        """For a forecast: a half before any run, and ever nearer to the share of runs that passed."""
        return (self.passes + 1) / (self.passes + self.fails + 2)


@dataclass
class _LongSitting:
    """The runs of a few tasks whose arms take several batches. Tasks are known by their hashes."""

    design: str
    most_runs: int
    made: dict[str, tuple[Attempt, Outcome]] = field(default_factory=dict)
    reused: dict[str, Attempt] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)


class Executor:
    def __init__(
        self,
        runner: Runner,
        job: Job,
        private_store: PrivateStore,
        runs: RunStore,
        pool: Pool,
        budget: Budget | None = None,
        progress: Progress | None = None,
        check: WorkCheck | None = None,
    ) -> None:
        self.runner, self.job, self.private_store, self.runs, self.pool = runner, job, private_store, runs, pool
        self.budget = budget or Budget()
        self.progress, self.check = progress, check
        self._dispatcher = Dispatcher(runner, pool, self.budget, Errors(private_store.shelf("errors"), runner.identity))
        self._long: _LongSitting | None = None
        self._recheck, self._has_answered, self._hint = Recheck(), False, ""

    def run(self, attempts: Sequence[Attempt], stage: str, learn: bool = False) -> list[Run | None]:
        """A run for each attempt, or None where it ended in an error. Attempts of one task and trial are its arms.

        With `learn`, the runs are also kept as evidence, without their tasks' expected values.
        """
        found, wanted = self._divide(attempts)
        self._dispatcher.trust(found.values(), were_kept=True)
        if change := self._change(attempts, found, sum(map(len, wanted))):
            self.job.abandon(change) if self._has_answered else self.job.restart(change)
            found, wanted = self._divide(attempts)
        self._has_answered = True
        self._check(found.values())
        if learn and found:
            tasks = {self.runner.key(each): each.task for each in attempts}
            self.runs.add(_as_evidence(outcome.run, tasks[key]) for key, outcome in found.items())
        if spoilt := {each.task.title: None for each in attempts if self.runner.key(each) in self.job.spoilt}:
            log.warning(_SPOILT, listed(list(spoilt)))
        found |= self._make(wanted, stage, learn)
        if stopped := sum(outcome.stopped for outcome in found.values()):
            advice = "Where the machine or the model is only slow, raise --timeout or lower --workers."
            log.warning("%d of %d runs were stopped at a limit, and count as failed. %s", stopped, len(found), advice)
        if not (self._dispatcher.has_passed or self._hint):
            self._hint = next(filter(None, (each.hint for each in found.values())), "")
            if self._hint:
                log.warning("No run has passed. %s", self._hint)
        return [outcome.run if (outcome := found.get(self.runner.key(each))) else None for each in attempts]

    def task_by_task(
        self, items: Sequence[Item], work: Callable[[Sequence[Item]], list[Result]], design: str, most: int, stage: str
    ) -> list[Result]:
        """For arms that call `run` more than once: `work` takes a few tasks through all of them before the next begin.

        `design` differs whenever the arms do, and `most` is the most runs that one item can take.
        """
        results: list[Result] = []
        while len(results) < len(items):
            self._tell(stage, len(results), len(items), "tasks")
            few = items[len(results) :][: max(1, min(self.pool.size, self.budget.runs_left // most))]
            self._long = sitting = _LongSitting(design, most * len(few))
            try:
                with self.budget.unbroken(sitting.most_runs):
                    done = work(few)
            finally:
                self._long = None
            results += done if self._close(sitting) else []
        self._tell(stage, len(items), len(items), "tasks")
        return results

    def unpaid(self, attempts: Sequence[Attempt], design: str = "") -> int:
        return sum(
            len(arms) - len(self.job.find(_any(arms), set(arms), design, peek=True)) for arms in self._by_task(attempts)
        )

    def tally(self) -> Tally:
        return Tally.model_validate_json(self.private_store.shelf("tallies").get(self.runner.agent.identity) or "{}")

    def measured(self) -> Measured:
        return self.job.measured().model_copy(update={"usage": self.budget.usage})

    def _divide(self, attempts: Sequence[Attempt]) -> tuple[dict[str, Outcome], list[Arms]]:
        """The runs that are kept, and those that are still to be made."""
        found, wanted = dict[str, Outcome](), list[Arms]()
        for arms in self._by_task(attempts):
            kept = self._kept(arms)
            found |= {key: self._scrubbed(outcome) for key, outcome in kept.items()}
            if missing := {key: attempt for key, attempt in arms.items() if key not in kept}:
                wanted.append(missing)
        return found, wanted

    def _change(self, attempts: Sequence[Attempt], found: dict[str, Outcome], needed: int) -> str:
        """How the agent differs from the one that an interrupted command ran, as far as a few runs can show."""
        if self.job.is_vouched_for or not self.job.has_earlier_runs:
            return ""
        reports = list[str]()

        def passes(attempt: Attempt) -> bool | None:
            ((_, outcome),) = self._dispatcher.outcomes([{self.runner.key(attempt): attempt}], lambda done: None)
            reports.append(self._count(outcome) if outcome else "")
            return bool(outcome.run.passed) if outcome else None

        keyed = {self.runner.key(each): each for each in attempts}
        earlier = {key: (keyed[key], bool(outcome.run.passed)) for key, outcome in found.items()}
        spare = self.budget.runs_left - (self._long.most_runs if self._long else needed)
        change = self._recheck.change(earlier, spare, passes)
        return next(filter(None, reports), change)

    def _by_task(self, attempts: Sequence[Attempt]) -> list[Arms]:
        groups = defaultdict[tuple[str, int], dict[str, Attempt]](dict)
        for attempt in attempts:
            if (key := self.runner.key(attempt)) not in self.job.spoilt:
                groups[attempt.task.hash, attempt.trial][key] = attempt
        return list(groups.values())

    def _kept(self, arms: Arms) -> dict[str, Outcome]:
        if not (sitting := self._long):
            return self.job.find(_any(arms), set(arms), "")
        made = {key: sitting.made[key][1] for key in arms if key in sitting.made}
        if kept := self.job.find(_any(arms), arms.keys() - made.keys(), sitting.design):
            sitting.reused[_any(arms).task.hash] = _any(arms)
        return made | kept

    def _make(self, wanted: Sequence[Arms], stage: str, learn: bool) -> dict[str, Outcome]:
        arms_of = {key: arms for arms in wanted for key in arms}
        made, ended = dict[str, Outcome](), set[str]()
        for key, outcome in self._dispatcher.outcomes(wanted, lambda done: self._tell(stage, done, len(arms_of))):
            arms = arms_of[key]
            ended.add(key)
            if outcome:
                # The agent and the verifier have had the real task. Nothing after them does.
                made[key] = self._scrubbed(outcome)
                if change := self._count(outcome):
                    self.job.abandon(change)
            if ended >= arms.keys() and not made.keys().isdisjoint(arms):
                self.job.spoil(self._dispatcher.unjudged & arms.keys())
            if self._long and not self.job.is_vouched_for:
                self._long.made |= {key: (arms[key], made[key])} if outcome else {}
                self._long.broken |= set() if outcome else {arms[key].task.hash}
            elif ended >= arms.keys():
                self.job.keep({each: (arms[each], made[each]) for each in arms if each in made}, "")
            if outcome and learn:
                self.runs.add([_as_evidence(made[key].run, arms[key].task)])
            self._check([outcome] if outcome else [])
        return made

    def _check(self, outcomes: Iterable[Outcome]) -> None:
        if self.check:
            self.check([(each.run, each.stopped) for each in outcomes])

    def _close(self, sitting: _LongSitting) -> bool:
        """Keep the tasks that are whole. False where one went on from earlier runs, and so must be made again."""
        renewed = sitting.broken | {attempt.task.hash for attempt, _ in sitting.made.values()}
        mixed = renewed & sitting.reused.keys()
        self.job.drop((sitting.reused[task] for task in mixed), sitting.design)
        unsound = sitting.broken | mixed
        self.job.keep(
            {key: run for key, run in sitting.made.items() if run[0].task.hash not in unsound}, sitting.design
        )
        return not mixed

    def _count(self, outcome: Outcome) -> str:
        old, usage = self.tally(), outcome.run.usage or Usage()
        new = Tally(
            runs=old.runs + 1,
            seconds=old.seconds + outcome.seconds,
            usage=old.usage + usage,
            passes=old.passes + (outcome.run.passed is True),
            fails=old.fails + (outcome.run.passed is False),
        )
        self.private_store.shelf("tallies").put(self.runner.agent.identity, new.model_dump_json().encode())
        return self.job.count(outcome)

    def _scrubbed(self, outcome: Outcome) -> Outcome:
        return outcome.model_copy(update={"run": self.runs.scrub(outcome.run)})

    def _tell(self, stage: str, done: int, total: int, unit: str = "runs") -> None:
        if self.progress and not self._long:
            self.progress(stage, done, total, unit)


def _any(arms: Arms) -> Attempt:
    return next(iter(arms.values()))


def _as_evidence(run: Run, task: Task) -> Run:
    """Only here is `expected` at hand. Without one, the answer is redacted on its way to a writer."""
    return run if task.expected is None else redacted(run, right_answers(task))
