"""Choosing a family's text on training tasks. The choice proves nothing: the gate confirms it on other tasks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from glow.editing import keeps_repairs
from glow.execution.agents import Attempt
from glow.execution.executor import Executor
from glow.execution.recalling import served_with
from glow.execution.served import Served
from glow.gate.thrift import thriftiest
from glow.recall.recaller import Recaller
from glow.records import Prior, Run, Task
from glow.records.markdown import parse_prior
from glow.records.savings import Measure, WorkMeasure
from glow.statistics import CLEAR, z_score

SCREENING_TRIAL = 1000
"""Apart from the training runs' numbers: those runs made the family, so they would flatter the case for no prior."""

Repair = Callable[[Prior, Sequence[Run], Sequence[Run]], Prior | None]
"""From a prior, runs that did worse with it and runs of the same tasks that did better."""


@dataclass
class Contest:
    """One family's candidates. The earlier wins a tie. No prior at all (None) loses one, if a run has ever passed."""

    recaller: Recaller
    """The draft's, whose base prior every candidate is served with."""
    candidates: list[Prior | None]
    tasks: list[Task]
    by: Measure = "success"
    runs: list[list[Run | None]] = field(default_factory=list)
    twins: tuple[int, int] | None = None
    """The places of one text followed and not followed, where it was tried both ways."""

    @classmethod
    def of(
        cls, recaller: Recaller, priors: Sequence[Prior], tasks: Sequence[Task], most_tasks: int, by: Measure
    ) -> "Contest":
        """The first prior is the draft's. No other may undo its repairs."""
        priors = [priors[0], *(prior for prior in priors[1:] if keeps_repairs(prior, priors[0]))]
        texts = [prior.text for prior in priors]
        distinct = [priors[texts.index(text)] for text in dict.fromkeys(texts)]
        shown = {task for prior in distinct for task in prior.example_tasks}
        fair = [task for task in tasks if all(prior_for(prior, task) for prior in distinct)]
        fair.sort(key=lambda task: (task.hash in shown, task.hash))
        # A repair was gated, on more evidence than screening has.
        return cls(recaller, [*distinct] if priors[0].edits else [*distinct, None], fair[:most_tasks], by)

    def of_first_text(self, following: bool) -> "Contest":
        """Where texts are not screened. It has tasks only if there is following to choose."""
        first = self.candidates[0]
        tasks = self.tasks if following and first and self.twin_of(first) else []
        return Contest(self.recaller, [first], tasks, self.by)

    def attempts(self, prior: Prior | None) -> list[Attempt]:
        return [Attempt(task, self._served(prior, task), SCREENING_TRIAL) for task in self.tasks]

    def _served(self, prior: Prior | None, task: Task) -> Served:
        return served_with(self.recaller, self.recaller.version.library.base, prior and prior_for(prior, task), task)

    @property
    def winner(self) -> Prior | None:
        return self.candidates[self._best(range(len(self.candidates)))]

    def standings(self) -> list[tuple[Prior | None, float]]:
        """Each candidate's mean score, the winner first. Empty where no task was scored."""
        scored, places = self._scored(), range(len(self.candidates))
        order = sorted(places, key=self._best(places).__ne__) if scored else []
        return [(self.candidates[at], sum(runs[at].soft or 0 for runs in scored) / len(scored)) for at in order]

    def add_repair(self, repair: Repair) -> None:
        """Mend the best text, where another candidate did better on some task."""
        best = self._best([place for place, prior in enumerate(self.candidates) if prior])
        worse, better = [], []
        for runs in self._scored():
            top = max(runs, key=lambda run: run.soft or 0)
            if (top.soft or 0) > (runs[best].soft or 0):
                worse.append(runs[best])
                better.append(top)
        prior = self.candidates[best]
        if prior and worse and (repaired := repair(prior, worse, better)):
            self.candidates.append(repaired)

    def add_twin(self) -> None:
        """Try the best text the other way too: unfollowed if it is followed, and followed if it is not."""
        best = self._best([place for place, prior in enumerate(self.candidates) if prior])
        if (prior := self.candidates[best]) and (twin := self.twin_of(prior)):
            self.twins = (best, len(self.candidates)) if prior.followed else (len(self.candidates), best)
            self.candidates.append(twin)

    def twin_of(self, prior: Prior) -> Prior | None:
        """None where following makes no difference, as for a prior without steps."""
        twin = prior.model_copy(update={"followed": not prior.followed})
        return twin if self.attempts(twin) != self.attempts(prior) else None

    def _best(self, places: Sequence[int]) -> int:
        if self.by != "success":
            return self._thriftiest(places, self.by)
        scored = self._scored()
        best = max(places, key=lambda at: (_total(runs[at] for runs in scored), self._standing(at)))
        if not (scored and self.twins and best in self.twins):
            return best
        followed, unfollowed = ([runs[at] for runs in scored] for at in self.twins)
        return self.twins[0 if _following_helps(followed, unfollowed) else 1]

    def _standing(self, place: int) -> int:
        """In a tie. A text from failed runs alone has nothing to speak for it until it does better than none."""
        prior = self.candidates[place]
        return 0 if not prior else -1 if prior.success_rate == 0 and self._scored() else 1

    def _thriftiest(self, places: Sequence[int], by: WorkMeasure) -> int:
        def choose(order: Sequence[int]) -> int:
            tried = [list(zip(self.attempts(self.candidates[at]), self.runs[at], strict=True)) for at in order]
            return order[thriftiest(tried, by)]

        best = choose(sorted(places, key=self._standing, reverse=True))
        return choose(self.twins[::-1]) if self.twins and best in self.twins and self._scored() else best

    def _scored(self) -> list[list[Run]]:
        """For each task without an error, every candidate's run."""
        return [list(filter(None, runs)) for runs in zip(*self.runs, strict=True) if all(runs)]


def screen(
    executor: Executor, contests: Sequence[Contest], repair: Repair | None, following: bool
) -> list[Prior | None]:
    """Each contest's winner. With `following`, it is also chosen whether that is followed."""
    _run(executor, contests, "Screening")
    if repair:
        for contest in contests:
            contest.add_repair(repair)
        _run(executor, contests, "Screening repairs")
    if following:
        for contest in contests:
            contest.add_twin()
        _run(executor, contests, "Screening following")
    return [contest.winner for contest in contests]


def _following_helps(followed: Sequence[Run], unfollowed: Sequence[Run]) -> bool:
    """A tie goes to clearly fewer steps, and otherwise against following, so that a strong agent is not nagged."""
    if gain := _total(followed) - _total(unfollowed):
        return gain > 0
    # A run that fails sooner has saved nothing.
    pairs = [(ours, theirs) for ours, theirs in zip(followed, unfollowed, strict=True) if ours.passed and theirs.passed]
    return z_score(np.array([len(theirs.steps) - len(ours.steps) for ours, theirs in pairs], dtype=float)) >= CLEAR


def _total(runs: Iterable[Run]) -> float:
    return round(sum(run.soft or 0 for run in runs), 9)


def _run(executor: Executor, contests: Sequence[Contest], stage: str) -> None:
    untried = [(contest, prior) for contest in contests for prior in contest.candidates[len(contest.runs) :]]
    runs = iter(executor.run([attempt for contest, prior in untried for attempt in contest.attempts(prior)], stage))
    for contest, _ in untried:
        contest.runs.append([next(runs) for _ in contest.tasks])


def prior_for(prior: Prior, task: Task) -> Prior | None:
    """The prior as if this task were new to it: without its example and its values. None where no text is left."""
    members = [member for member in prior.members if member.task_hash != task.hash]
    text, shown = text_for(prior, task), [each for each in prior.example_tasks if each != task.hash]
    return prior.model_copy(update={"text": text, "members": members, "example_tasks": shown}) if text else None


def text_for(prior: Prior, task: Task) -> str:
    """The prior without the task's own example. Empty where that example is all that it teaches."""
    if task.hash not in prior.example_tasks:
        return prior.text
    blocks = prior.blocks
    if not blocks.steps and set(prior.example_tasks) == {task.hash}:
        return ""
    own = [index for index, example in enumerate(blocks.examples) if example.task_hash == task.hash]
    return parse_prior(prior.text).without_examples(own)
