"""What `eval --show` prints: each task's runs, with the arms side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from glow.cli.output import say, table
from glow.figures import counted
from glow.records import as_text

if TYPE_CHECKING:
    from glow import Evaluation, RunExcerpt

_SIDE_BY_SIDE = 4
"""More columns than this are too narrow to read, so further arms go into another table."""
_MOST_TASKS = 50


def hold_out_runs(result: Evaluation, selections: Sequence[str]) -> None:
    chosen = {id(task): task for which in selections for task in result.select(which)}
    for task in list(chosen.values())[:_MOST_TASKS]:
        served = f", served {task.family or 'no family prior'}" * (len(result.arms) > 1)
        say(f"\nTask {result.titles[task.id]}{served}")
        if task.instruction not in result.titles[task.id]:
            say(task.instruction[:300] + "..." * (len(task.instruction) > 300))
        arms, columns = list(task.columns), task.columns
        for trial in range(result.trials):
            for start in range(0, len(arms), _SIDE_BY_SIDE):
                some = arms[start : start + _SIDE_BY_SIDE]
                cells = zip(
                    ["Outcome", "Answer", "Steps", "Feedback"],
                    *(_cells(columns[arm][trial]) for arm in some),
                    strict=True,
                )
                table([f"Trial {trial + 1}", *some], (row for row in cells if any(row[1:])))
    if len(chosen) > _MOST_TASKS:
        say(f"--report and --json show {counted(len(chosen) - _MOST_TASKS, 'more task')}.")
    if selections:
        say("" if chosen else f"No measured task fits --show {', '.join(selections)}.")


def _cells(run: RunExcerpt) -> list[str]:
    steps = [
        f"{step.number}. {step.action}" + f"\n   {step.observation}" * bool(step.observation) for step in run.steps
    ]
    if hidden := run.step_count - len(steps):
        steps.insert(len(steps) // 2, f"({counted(hidden, 'step')} left out)")
    return [run.verdict, as_text(run.answer), "\n".join(steps), run.feedback]
