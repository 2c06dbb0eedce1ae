"""What an evaluation finds. The fields are those of `glow eval --json`."""

from collections.abc import Callable, Sequence

from pydantic import Field

from glow.errors import GlowError, WrongUsage
from glow.figures import counted, listed
from glow.records import Measured, Record
from glow.records.paired import RunExcerpt
from glow.records.savings import Saving, omitted

_ROUNDING = 1e-9


class Lift(Record):
    """A paired difference in hard score, with its 95% interval."""

    lift: float
    ci: tuple[float, float]
    saving: Saving | None = omitted()
    """Between two arms of one agent, where the evaluation is by steps or tokens."""


class ArmResult(Lift):
    """The lift is over the same agent's `none`."""

    n: int
    hard: float
    soft: float
    soft_lift: float
    soft_ci: tuple[float, float]
    fixed: list[str]
    broken: list[str]
    context_tokens: float
    """The mean for a run, estimated from its length."""
    hint_tokens: float = 0
    """The same for all that `next` says in a run, if it is asked before each step. 0 for an agent that never asks."""
    words: int
    runs: float
    """The mean for a task, as are `tokens` and `cost`, which the agent reports."""
    tokens: float
    cost: float
    steps: float | None = omitted()
    """The mean for a task, failed runs included, where the evaluation is by steps or tokens."""


class FamilyResult(Record):
    """The hard score in each arm, over the tasks that were served this family's prior."""

    name: str
    n: int
    hard: dict[str, float]


class TaskRuns(Record):
    """One agent's work on one task, by arm."""

    hard: dict[str, float]
    runs: dict[str, list[RunExcerpt]]


class TaskResult(TaskRuns):
    id: str
    instruction: str
    family: str | None
    """The name of the family that recall served."""
    against: TaskRuns | None = None
    """The other agent's work on it."""

    @property
    def columns(self) -> dict[str, list[RunExcerpt]]:
        """The runs whose answers count, one for each trial, under a heading for each arm of each agent."""
        other = {f"{arm} (other agent)": runs for arm, runs in self.against.runs.items()} if self.against else {}
        return {arm: [run for run in runs if run.counts] for arm, runs in (self.runs | other).items()}


class AgentComparison(Measured):
    """Another agent on the same tasks, with the same contexts. Each difference is the first agent minus this one."""

    arms: dict[str, ArmResult]
    lead: dict[str, Lift]
    """In each arm."""
    lift_lead: dict[str, Lift]
    """How much more each arm lifts the first agent than this one."""
    over_none: dict[str, Lift]
    """The first agent in each arm, against this one with no skills."""


class Evaluation(Measured):
    """What a library does for hold-out tasks. `arms` has each arm's scores and its lift over no skills."""

    library: str
    trials: int
    arms: dict[str, ArmResult]
    prior_over: dict[str, Lift]
    """`prior` against each other arm."""
    team_over_vote: Lift | None
    """What deliberating adds to as many runs, where both arms ran."""
    against: AgentComparison | None
    families: list[FamilyResult] = Field(repr=False)
    tasks: list[TaskResult] = Field(repr=False)
    abstained: float
    left_out: int
    """Tasks that a library was trained or gated on."""
    left_out_tasks: list[str]
    errors: int
    """Tasks left out of every arm because a run ended in an error."""
    error_tasks: list[str]
    titles: dict[str, str] = Field(repr=False)
    """What a person knows each task by, for every id in this result."""

    @property
    def main_arm(self) -> str:
        """The arm by which a task counts as fixed or broken."""
        return "prior" if "prior" in self.arms else list(self.arms)[-1]

    @property
    def any_passed(self) -> bool:
        """False where no run of either agent passed in any arm, which often means a wrong or a missing verifier."""
        return any(arm.hard for each in (self, self.against) if each for arm in each.arms.values())

    @property
    def other_versions(self) -> list[str]:
        """The arms in which another version of the library is served."""
        return [name for name in self.arms if name.startswith("version ")]

    @property
    def savings(self) -> dict[str, Saving]:
        """Each arm's over no skills. Empty where the evaluation is by success."""
        return {name: arm.saving for name, arm in self.arms.items() if arm.saving}

    def named(self, ids: Sequence[str]) -> str:
        """The titles of the first few of these tasks, for a message."""
        return listed([self.titles[id] for id in ids])

    def select(self, which: str, baseline: str = "none") -> list[TaskResult]:
        """The tasks that the main arm has `broken`, `fixed`, `changed` or `failed`, or `all` of them.

        `baseline` is the arm that it is compared with.
        """
        arm = self.main_arm
        tests: dict[str, Callable[[TaskResult], bool]] = {
            "broken": lambda task: task.hard[arm] < task.hard[baseline],
            "fixed": lambda task: task.hard[arm] > task.hard[baseline],
            "changed": lambda task: task.hard[arm] != task.hard[baseline],
            "failed": lambda task: task.hard[arm] < 1,
            "all": lambda task: True,
        }
        if which not in tests:
            raise WrongUsage(f"There is no selection `{which}`: choose among {', '.join(tests)}.")
        return list(filter(tests[which], self.tasks))

    def shortfall(
        self, min_lift: float | None = None, min_ci_low: float | None = None, min_saving: float | None = None
    ) -> str | None:
        """Why `prior` misses a threshold on its lift or on its interval's lower end, or None if it meets them all.

        `min_saving` is on the lower end of the saving's interval, and also asks that success is shown to be kept.
        Raises GlowError where that cannot be judged, because a task ended in an error.
        """
        thresholds = [each for each in (min_lift, min_ci_low, min_saving) if each is not None]
        if not thresholds:
            return None
        if not all(-1 <= each <= 1 for each in thresholds):
            raise GlowError("A threshold is a fraction from -1 to 1, such as 0.1 for ten points.")
        if "prior" not in self.arms:
            raise GlowError("A threshold is on the arm `prior`, which this evaluation did not run.")
        if self.errors:
            ended = f"{counted(self.errors, 'task')} ({self.named(self.error_tasks)})"
            raise GlowError(f"Errors ended {ended}, so the threshold cannot be judged: run it again.")
        lift, low = self.arms["prior"].lift, self.arms["prior"].ci[0]
        if min_lift is not None and lift < min_lift - _ROUNDING:
            return f"The lift of {lift:.3f} is below --min-lift {min_lift:g}."
        if min_ci_low is not None and low < min_ci_low - _ROUNDING:
            return f"The lift is {lift:.3f}, and its interval starts at {low:.3f}, below --min-ci-low {min_ci_low:g}."
        return None if min_saving is None else _saving_shortfall(self.arms["prior"].saving, min_saving)


def _saving_shortfall(saving: Saving | None, least: float) -> str | None:
    if not saving:
        raise GlowError("A threshold on the saving needs an evaluation by steps or by tokens.")
    if not saving.ci:
        return f"Too few tasks passed both with the library and without it to measure a saving of {saving.by}."
    if saving.ci[0] < least - _ROUNDING:
        starts = f"its interval starts at {saving.ci[0]:.3f}"
        return f"The saving of {saving.by} is {saving.share:.3f}, and {starts}, below --min-saving {least:g}."
    return None if saving.non_inferior else f"A loss of {saving.margin * 100:g} points of success is not ruled out."
