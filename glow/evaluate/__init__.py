"""Hold-out transfer: what a frozen library does for tasks that it has never seen."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from glow.config import GateSettings
from glow.errors import GlowError
from glow.evaluate.measuring import ArmScores, MeasuredAgent, Measures, measure
from glow.evaluate.results import AgentComparison, ArmResult, Evaluation, FamilyResult, Lift, TaskResult, TaskRuns
from glow.evaluate.study import Study
from glow.execution.results import beside_expected
from glow.execution.verifiers import is_compared
from glow.figures import listed
from glow.gate.comparison import MOST_ERRORS
from glow.records import Measured, Task
from glow.records.savings import Saving
from glow.savings import is_non_inferior, paired_saving
from glow.statistics import Differences, interval

log = logging.getLogger("glow")

ABSTAINED = "(base prior alone)"

Scores = Mapping[str, ArmScores]
"""One agent's, by arm."""


def evaluate(study: Study, agent: MeasuredAgent, against: MeasuredAgent | None = None) -> Evaluation:
    """Runs the agent in every arm, then the one that it is compared `against`, and pairs the results by task."""
    scores = measure(agent, study)
    whole, measured = _whole(study, scores), agent.executor.measured()
    other, other_measured = dict[str, ArmScores](), Measured()
    if against:
        before = against.executor.measured()  # The two share a budget, which has counted the first one's usage.
        against.executor.budget.expect_another_agent()
        other = measure(against, study)
        whole, other_measured = _whole(study, scores, other), against.executor.measured().since(before)
    scores, other = ({name: arm.of_tasks(whole) for name, arm in each.items()} for each in (scores, other))
    tasks, hard = [study.tasks[place] for place in whole], {name: arm.hard for name, arm in scores.items()}
    errors = [study.tasks[place].label for place in sorted(set(range(len(study.tasks))).difference(whole))]
    served = np.array([study.served[place] or ABSTAINED for place in whole])
    names, sizes = np.unique(served, return_counts=True)

    def over(ours: str, theirs: str) -> Lift:
        return _lift(hard[ours] - hard[theirs], _saving(study.gate, scores[ours], scores[theirs]))

    result = Evaluation(
        library=study.name,
        trials=study.trials,
        arms=_arm_results(study, tasks, scores),
        prior_over={name: over("prior", name) for name in hard if "prior" in hard and name != "prior"},
        team_over_vote=over("team", "vote") if {"team", "vote"} <= set(hard) else None,
        against=_comparison(study, tasks, scores, other, other_measured) if against else None,
        families=[
            FamilyResult(name=name, n=size, hard={arm: row[served == name].mean() for arm, row in hard.items()})
            for name, size in sorted(zip(names.tolist(), sizes.tolist(), strict=True), key=lambda pair: -pair[1])
        ],
        tasks=[
            TaskResult(
                id=task.label,
                instruction=study.scrub(task.instruction),
                family=study.served[place],
                against=_task_runs(other, at) if against else None,
                **dict(_task_runs(scores, at)),
            )
            for at, (place, task) in enumerate(zip(whole, tasks, strict=True))
        ],
        abstained=float((served == ABSTAINED).mean()),
        left_out=len(study.left_out),
        left_out_tasks=[task.label for task in study.left_out],
        errors=len(errors),
        error_tasks=errors,
        titles={task.label: task.title for task in (*study.tasks, *study.left_out)},
        **dict(measured),
    )
    if not result.any_passed:
        answer = result.tasks[0].columns["none"][0].answer
        example = beside_expected(answer, tasks[0], is_compared(tasks[0], agent.executor.runner.verifier), study.scrub)
        if len(result.arms) > 1:
            log.warning("No run passed in any arm, so the lift says nothing. %s", example)
        else:  # An agent may well solve nothing without skills.
            log.info("No run passed. %s", example)
    return result


def _whole(study: Study, *scores: Scores) -> list[int]:
    """The places of the tasks that ended in no error. Raises GlowError where too many did."""
    broken = np.isnan([arm.hard for each in scores for arm in each.values()]).any(axis=0)
    if broken.sum() > MOST_ERRORS * len(study.tasks):
        titles = listed([study.tasks[place].title for place in np.flatnonzero(broken).tolist()])
        share = f"{broken.sum()} of {len(study.tasks)} tasks"
        raise GlowError(f"{share} end in errors ({titles}): mend that, and run the same command again.")
    return list(np.flatnonzero(~broken).tolist())


def _lift(gains: Differences, saving: Saving | None = None) -> Lift:
    return Lift(lift=gains.mean(), ci=interval(gains), saving=saving)


def _task_runs(scores: Scores, at: int) -> TaskRuns:
    return TaskRuns(
        hard={name: arm.hard[at] for name, arm in scores.items()},
        runs={name: arm.runs[at] for name, arm in scores.items()},
    )


def _comparison(study: Study, tasks: Sequence[Task], ours: Scores, theirs: Scores, who: Measured) -> AgentComparison:
    leads = {name: ours[name].hard - theirs[name].hard for name in ours}
    aided = [name for name in ours if name != "none"]

    def lift_lead(name: str) -> Lift:
        """A difference of two gains lies between -2 and 2, and `interval` is for half of that range."""
        half = _lift((leads[name] - leads["none"]) / 2)
        return Lift(lift=2 * half.lift, ci=(2 * half.ci[0], 2 * half.ci[1]))

    return AgentComparison(
        arms=_arm_results(study, tasks, theirs),
        lead={name: _lift(lead) for name, lead in leads.items()},
        lift_lead={name: lift_lead(name) for name in aided},
        over_none={name: _lift(ours[name].hard - theirs["none"].hard) for name in aided},
        **dict(who),
    )


def _arm_results(study: Study, tasks: Sequence[Task], scores: Scores) -> dict[str, ArmResult]:
    bare = scores["none"]
    return {
        name: _arm_result(tasks, arm.rows, bare.rows, study.arms[name].words).model_copy(
            update={"steps": None} if study.gate.by == "success" else {"saving": _saving(study.gate, arm, bare)}
        )
        for name, arm in scores.items()
    }


def _saving(settings: GateSettings, ours: ArmScores, theirs: ArmScores) -> Saving | None:
    if settings.by == "success" or ours is theirs:
        return None
    is_kept = is_non_inferior(ours.hard - theirs.hard, settings.margin, settings.alpha)
    return paired_saving(ours.work, theirs.work, settings.by, settings.margin, is_kept)


def _arm_result(tasks: Sequence[Task], rows: Differences, bare: Differences, words: int) -> ArmResult:
    hard, soft, *costs = rows
    gains = hard - bare[0]
    lifts = [Lift(lift=0, ci=(0, 0))] * 2 if rows is bare else [_lift(gains), _lift(soft - bare[1])]
    return ArmResult(
        n=len(tasks),
        hard=hard.mean(),
        soft=soft.mean(),
        lift=lifts[0].lift,
        ci=lifts[0].ci,
        soft_lift=lifts[1].lift,
        soft_ci=lifts[1].ci,
        fixed=[task.label for task, gain in zip(tasks, gains, strict=True) if gain > 1e-9],
        broken=[task.label for task, gain in zip(tasks, gains, strict=True) if gain < -1e-9],
        **{name: row.mean() for name, row in zip(Measures._fields[2:], costs, strict=True)},
        words=words,
    )
