"""When scores are evidence enough. Pure functions of the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from glow.figures import counted
from glow.records import Verdict
from glow.records.savings import Saving
from glow.statistics import Differences, fewest_tasks, interval, more_tasks, significant, z_score

TOLERANCE = 0.02
FIRST_FUTILITY = -0.5
NO_SKILLS, LIVE_LIBRARY = "no skills", "the live library"


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    rule: str = "sequential"
    more_tasks: int | None = None
    saving: Saving | None = None


@dataclass(frozen=True)
class Sequential:
    """A paired test that looks after each trial, and accepts a useless draft at most `level` of the time in all."""

    level: float
    trials: int
    margin: float | None = None
    """For a draft that only shrinks the library: the loss that it must be shown to stay within."""
    next_level: float | None = None
    """The level at which these tasks, with more of them, could be asked again."""
    rival: str = LIVE_LIBRARY
    """What a reason calls the other arm."""

    @property
    def certainty(self) -> str:
        """What the level means, for a reason."""
        return f"Luck alone passes this test at most {self.level:.2%} of the time."

    def level_by(self, look: int) -> float:
        """Little is spent early, where only a clear win should stop the test."""
        return self.level * (look / self.trials) ** 3

    def judge(self, looks: Sequence[Differences]) -> Ruling | None:
        """Each look holds every task's mean gain so far. None asks for another trial."""
        gains, count = looks[-1], len(looks[-1])
        levels = [self.level_by(look) for look in range(1, self.trials + 1)]
        if significant(looks, levels):
            return Ruling("accepted", f"It does better than {self.rival}. {self.certainty}")
        slack = self.margin or 0.0
        # Tasks that all tie say little about a loss on a rare kind of task, unless there are enough of them.
        enough = (1 - slack) ** count <= self.level
        if slack and enough and significant([look + slack for look in looks], levels):
            reason = f"It shrinks the library and is non-inferior: any loss is under {slack * 100:g} points."
            return Ruling("accepted", reason, "non-inferiority")
        promising = z_score(gains + slack) > (FIRST_FUTILITY if len(looks) == 1 else 0)
        if promising and len(looks) < self.trials:
            return None
        if gains.mean() + slack <= 1e-9:
            how = "worse" if interval(gains)[1] < 0 else "no better"
            return Ruling("rejected", f"It did {how} than {self.rival}.")
        next_level = self.next_level or self.level
        more = more_tasks(gains + slack, next_level)
        while slack and (1 - slack) ** (count + more) > next_level:
            more += 1
        doubt = f"A loss of {slack * 100:g} points is not ruled out" if slack else "The gain could be luck"
        if count < fewest_tasks(self.level):
            doubt = f"No result can count with only {counted(count, 'gate task')}"
        reason = f"{doubt}: about {counted(more, 'more gate task')} would settle it."
        return Ruling("undecided", reason, more_tasks=more)


def tolerance(score: float, anchor: float) -> Ruling:
    """The paper's rule: the draft may fall a little short of the best score so far."""
    verdict: Verdict = "accepted" if score >= anchor - TOLERANCE - 1e-9 else "rejected"
    reason = (
        f"It scored {score:.3f} against {anchor:.3f}, with a tolerance of {TOLERANCE}. This rule has no error rate."
    )
    return Ruling(verdict, reason, "tolerance")
