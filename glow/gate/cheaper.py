"""When a draft is shown to save work at no loss of success."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glow.config import GateSettings
from glow.figures import counted, fewer
from glow.gate.rules import FIRST_FUTILITY, Ruling, Sequential
from glow.records.savings import WorkMeasure
from glow.savings import LogWork, fewest_for_margin, is_non_inferior, margin_z_score, paired_saving
from glow.statistics import FOR_SUCCESS, Differences, interval, more_tasks, more_tasks_at, significant, z_score

log = logging.getLogger("glow")

_LOST_TASK = 1.5
"""What a lost task costs, in the logarithm of work: as much as one that took four and a half times as long."""
_GAINING = 1.0
"""The z-score from which a gain in success is worth another trial, or more tasks."""


@dataclass(frozen=True)
class Cheaper:
    """Accepts a draft that saves work and keeps success within `margin`, or that clearly gains success.

    The two ways to pass share the level. Keeping success is tested at all of it, since the saving must pass too.
    """

    test: Sequential
    by: WorkMeasure
    margin: float

    def level_by(self, look: int) -> float:
        return self.test.level_by(look)

    def judge(self, looks: Sequence[Differences], work: Sequence[LogWork]) -> Ruling | None:
        """Each look holds every task's mean gain so far, and in `work` a row for the draft and one for the other."""
        look, level = len(looks), self.test.level
        kept = is_non_inferior(looks[-1], self.margin, level, self.level_by(look) - self.level_by(look - 1))
        saving = paired_saving(work[-1][0], work[-1][1], self.by, self.margin, kept)
        savings = [np.nan_to_num(theirs - ours) for ours, theirs in work]
        # An agent that gives up on its longest runs leaves shorter ones to compare, so they are charged for too.
        charged = [saved + _LOST_TASK * gains for saved, gains in zip(savings, looks, strict=True)]
        levels = np.array([self.level_by(each) for each in range(1, look + 1)])
        saves = all(significant(each, list(levels * (1 - FOR_SUCCESS))) for each in (savings, charged))
        weaker = min(savings[-1], charged[-1], key=z_score)
        if saves and kept and not _is_worse(looks[-1]):
            within = f"any loss of success is under {self._points}"
            reason = f"It takes {fewer(saving)} than {self.test.rival}, and {within}. {self.test.certainty}"
            ruling = Ruling("accepted", reason, "saving")
        elif significant(looks, list(levels * FOR_SUCCESS)):
            ruling = Ruling("accepted", f"It does better than {self.test.rival} in success. {self.test.certainty}")
        elif look < self.test.trials and self._is_promising(looks[-1], weaker, look):
            return None
        else:
            ruling = self._refusal(looks[-1], weaker, saves, kept, saving.compared)
        return replace(ruling, saving=saving)

    @property
    def _points(self) -> str:
        return f"{self.margin * 100:g} points"

    def _is_promising(self, gains: Differences, savings: Differences, look: int) -> bool:
        least = FIRST_FUTILITY if look == 1 else 0
        return min(z_score(savings), z_score(gains + self.margin)) > least or z_score(gains) > _GAINING

    def _refusal(self, gains: Differences, savings: Differences, saves: bool, kept: bool, compared: int) -> Ruling:
        level = self.test.next_level or self.test.level
        if gains.mean() + self.margin <= 1e-6 or _is_worse(gains):
            lost = f"It loses {-gains.mean() * 100:.0f} points of success"
            return Ruling("rejected", f"{lost}, which no saving of {self.by} makes up for.", "saving")
        if savings.sum() > 1e-9:
            for_margin = max(
                fewest_for_margin(self.margin, level) - len(gains),
                more_tasks_at(margin_z_score(gains, self.margin), len(gains), level),
            )
            doubts = {
                "the saving could be luck": 0 if saves else more_tasks(savings, level * (1 - FOR_SUCCESS)),
                f"a loss of {self._points} of success is not ruled out": 0 if kept else for_margin,
            }
            doubt, more = ", and ".join(text for text, more in doubts.items() if more), max(doubts.values())
        elif z_score(gains) > _GAINING:
            doubt = f"it saves no {self.by}, and its gain in success could be luck"
            more = more_tasks(gains, level * FOR_SUCCESS)
        elif compared:
            after_losses = ", once the tasks that it lost are counted" * bool(gains.sum() < 0)
            return Ruling("rejected", f"It saves no {self.by} over {self.test.rival}{after_losses}.", "saving")
        else:
            return Ruling("rejected", f"No task passed with both libraries, so no {self.by} were saved.", "saving")
        reason = f"{doubt.capitalize()}: about {counted(more, 'more gate task')} would settle it."
        return Ruling("undecided", reason, "saving", more)


def _is_worse(gains: Differences) -> bool:
    """The margin is for doubt. A loss that is beyond doubt is not accepted, however small."""
    return interval(gains)[1] < 0


def warn_of_few_tasks(settings: GateSettings, tasks: int, level: float) -> None:
    if settings.by != "success" and tasks < (fewest := fewest_for_margin(settings.margin, level)):
        message = "It takes %d gate tasks to rule out a loss of %g points, so on these %d no saving of %s can pass."
        log.warning(message, fewest, settings.margin * 100, tasks, settings.by)
