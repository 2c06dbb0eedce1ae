"""One gate's dealings with the error budget of its tasks."""

import logging
from collections.abc import Sequence

from glow.errors import GlowError
from glow.figures import counted
from glow.gate.ledger import Spent, allowance, new_tasks_needed, spent_on_tasks
from glow.gate.recognition import aliases, recorded_hashes, warn_left_out
from glow.records import Charge, Task
from glow.store.charges import Charges
from glow.store.library import LibraryStore

log = logging.getLogger("glow")


class ErrorBudget:
    """What one gate may spend of it. `name` stays the same while the gate resumes, so that it is not charged twice."""

    def __init__(self, store: LibraryStore, tasks: Sequence[Task], wanted: float, alpha: float, name: str = "") -> None:
        self._store, self._charges, self._name = store, Charges(store), name
        self._offered, self._aliases, self._wanted, self._alpha = tasks, aliases(tasks), wanted, alpha
        self.allowance = allowance(self._spent(), wanted, alpha)
        self.tasks = [tasks[place] for place in self.allowance.places] if self.allowance else []
        """Those that can pay for the allowance."""

    @property
    def new_tasks_needed(self) -> int:
        return new_tasks_needed(self._spent(), self._wanted, self._alpha)

    @property
    def refusal(self) -> str:
        return (
            "Earlier decisions have spent too much of these gate tasks' error budget for any draft to pass, so nothing "
            f"was run. It takes at least {counted(self.new_tasks_needed, 'new gate task')}, and about thirty to see a "
            "gain of 17 points."
        )

    def announce(self) -> None:
        used = {task.hash for task in self.tasks}
        warn_left_out(
            [task for task in self._offered if task.hash not in used], "gate task", "with too little error budget"
        )
        if self.allowance and self.allowance.level < self._wanted:
            message = "Earlier decisions have used these gate tasks, so this one is at the %.3g%% level, not %.3g%%. %s"
            advice = "The level is how often luck alone may pass the test. New tasks bring new budget."
            log.warning(message, 100 * self.allowance.level, 100 * self._wanted, advice)

    def charge(self, level: float) -> None:
        """Before scores are looked at: a gate that is stopped afterwards has had its chance to accept."""
        assert self.allowance
        with self._store.locked():
            spent = self._spent()
            if any(
                spent[at].decided + spent[at].undecided + level > 2 * self._alpha + 1e-9 for at in self.allowance.places
            ):
                raise GlowError(
                    "Another gate has spent these tasks' error budget meanwhile: run the same command again."
                )
            self._charges.put(self._name, Charge(level=level, tasks=recorded_hashes(self.tasks)))

    def close(self) -> None:
        """Once the decision is recorded, which holds the level from then on."""
        self._charges.remove(self._name)

    def _spent(self) -> list[Spent]:
        return spent_on_tasks(self._aliases, self._store.decisions(), self._charges.others(self._name))
