"""Choose among a draft's candidates on training tasks, confirm it on gate tasks, and commit it if it helps."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from glow.distill.repair import repair
from glow.errors import GlowError
from glow.execution.executor import Executor
from glow.gate.rules import Ruling, Sequential
from glow.gate.screening import Contest, screen
from glow.gate.statistics import interval
from glow.gate.trials import Trials, differing
from glow.records import Decision, Draft, Library, Prior, Task, Version, digest
from glow.workflows.estimate import Estimate, estimate
from glow.workspace import Workspace

log = logging.getLogger("glow")

WORN = 5
"""Gate tasks that have served more decisions than this are worn: sooner or later a useless draft gets lucky."""


def gate(
    workspace: Workspace, executor: Executor, tasks: Sequence[Task], train: Sequence[Task], level: float
) -> Decision:
    """Judge the draft, spending at most `level` of the error budget. A question asked before gets its old answer."""
    draft, live = _draft_and_live(workspace)
    tasks = _unseen(workspace, tasks, draft.library, train)
    try:
        library = _screened(workspace, executor, draft, live, train) if train else draft.library
        ours, theirs = (workspace.contexts(each, tasks) for each in (library, live.library))
        served = sorted(
            (task.hash, digest(task.expected), *pair) for task, *pair in zip(tasks, ours, theirs, strict=True)
        )
        question = digest(served, executor.runner.identity, workspace.settings.gate.rule)
        history = workspace.store.decisions()
        earlier = next((decision for decision in history if decision.question == question), None)
        if earlier and earlier.verdict != "accepted":
            log.info("This was asked before, on %s, and asking again does not change the answer.", earlier.time)
            return earlier.model_copy(update={"runs": 0, "level": None, "version": live.number})
        decision = _decide(workspace, Trials(executor, tasks), library, live, ours, theirs, level)
    except GlowError as error:
        stop = "The gate decided nothing: the draft and finished runs are kept, and the same command goes on."
        raise type(error)(f"{str(error).rstrip('.')}. {stop}") from None
    decision = decision.model_copy(update={"question": question, "gate_uses": _uses(decision, history)})
    if decision.verdict != "accepted":
        return workspace.store.record(decision)
    return _commit(workspace, library.replace(gated_on=[*library.gated_on, *(task.hash for task in tasks)]), decision)


def commit_unverified(workspace: Workspace) -> Decision:
    draft, live = _draft_and_live(workspace)
    ruling = {"verdict": "unverified", "reason": "Committed without execution."}
    return _commit(workspace, draft.library, Decision.model_validate(ruling | _about(draft.library, live)))


def estimate_gate(workspace: Workspace, executor: Executor, tasks: Sequence[Task], train: Sequence[Task]) -> Estimate:
    draft, live = _draft_and_live(workspace)
    trials = Trials(executor, _unseen(workspace, tasks, draft.library, train))
    ours, theirs = (workspace.contexts(each, trials.tasks) for each in (draft.library, live.library))
    everywhere, bare = range(len(ours)), [""] * len(ours)
    if workspace.settings.gate.rule == "tolerance":
        least = most = trials.attempts(everywhere, [ours, theirs, bare], 0)
    else:
        places, numbers = differing(ours, theirs), range(workspace.settings.gate.trials)
        least = trials.attempts(places, [ours, theirs], 0)
        most = [attempt for trial in numbers for attempt in trials.attempts(places, [ours, theirs], trial)]
        if places and _may_harm(live):
            most += [attempt for trial in numbers for attempt in trials.attempts(everywhere, [ours, bare], trial)]
    contests = _contests(workspace, draft, live, train) if train else []
    screening = [attempt for contest in contests for prior in contest.candidates for attempt in contest.attempts(prior)]
    repairs = sum(len(contest.tasks) for contest in contests)
    return estimate(executor, executor.unpaid(least + screening), executor.unpaid(most + screening) + repairs)


def _decide(
    workspace: Workspace,
    trials: Trials,
    library: Library,
    live: Version,
    ours: Sequence[str],
    theirs: Sequence[str],
    level: float,
) -> Decision:
    settings, about = workspace.settings.gate, _about(library, live)
    shrinks = library.only_shrinks(live.library)
    if library.hash == live.library.hash or not (differing(ours, theirs) or shrinks):
        ruling = Ruling("rejected", "It serves every gate task just what the live library does.")
        facts = {"lift": 0.0, "ci": (0.0, 0.0), "tasks": len(ours)}
        return Decision.model_validate(vars(ruling) | about | facts)
    if settings.rule == "tolerance":
        scores = (decision.score for decision in workspace.store.decisions() if _same_tasks(decision, trials.tasks))
        found = trials.tolerate(ours, theirs, best_before=next(scores, None) or 0.0)
    else:
        rule = Sequential(level, settings.trials, settings.margin if shrinks else None)
        found = trials.confirm(rule, ours, theirs, check_harm=_may_harm(live))
    return Decision(
        **vars(found.ruling),
        **about,
        level=level if settings.rule == "sequential" else None,
        score=found.score,
        lift=float(found.gains.mean()),
        ci=interval(found.gains),
        tasks=len(found.gains),
        runs=len(trials.used),
        gate_tasks=sorted(task.hash for task in trials.tasks),
    )


def _screened(workspace: Workspace, executor: Executor, draft: Draft, live: Version, train: Sequence[Task]) -> Library:
    contests = _contests(workspace, draft, live, train)
    winners = screen(executor, contests, partial(repair, settings=workspace.settings.writer))
    priors = []
    for prior, winner in zip(draft.library.priors, winners, strict=True):
        if winner is None:
            log.info("Left out %s: its own tasks went better without it.", prior.name)
            continue
        priors.append(prior.model_copy(update=winner.model_dump(include={"text", "when", "writer", "example_tasks"})))
        workspace.evidence.shelf("best").put(prior.family, priors[-1].model_dump_json().encode())
    trained_on = sorted({*draft.library.trained_on, *(task.hash for task in train)})
    return draft.library.replace(priors=priors, trained_on=trained_on)


def _contests(workspace: Workspace, draft: Draft, live: Version, train: Sequence[Task]) -> list[Contest]:
    """Each family's candidates, on its members and on the other training tasks that would be served it."""
    library, most = draft.library, workspace.settings.gate.screen_tasks
    home = {member.task_hash: prior.family for prior in library.priors for member in prior.members}
    routed = workspace.recaller(Version(library=library)).recall([task.instruction for task in train])
    homes = [home.get(task.hash, recall.family) for task, recall in zip(train, routed, strict=True)]
    stored = workspace.evidence.shelf("best").get_many([prior.family for prior in library.priors])
    others = [*draft.alternatives, *live.library.priors, *map(Prior.model_validate_json, stored.values())]
    return [
        Contest.of(
            library.base,
            [prior, *(other for other in others if other.family == prior.family)],
            [task for task, family in zip(train, homes, strict=True) if family == prior.family],
            most,
        )
        for prior in library.priors
    ]


def _draft_and_live(workspace: Workspace) -> tuple[Draft, Version]:
    draft, live = workspace.draft(), workspace.store.live()
    if draft.parent != live.hash:
        raise GlowError("The live version has changed since the draft was made: run `glow consolidate` again.")
    return draft, live


def _unseen(workspace: Workspace, tasks: Sequence[Task], library: Library, train: Sequence[Task]) -> list[Task]:
    if workspace.settings.gate.rule == "tolerance":  # The paper gates on its training tasks.
        return list(tasks)
    seen = {*library.trained_on, *(task.hash for task in train)}
    unseen = [task for task in tasks if not task.is_among(seen)]
    if not unseen:
        raise GlowError("Every gate task is a training task of the draft, so none can confirm it: give other tasks.")
    if len(unseen) < len(tasks):
        log.warning("Left out %d gate tasks that the draft was trained on.", len(tasks) - len(unseen))
    return unseen


def _may_harm(live: Version) -> bool:
    """Beating an empty library is beating no skills, so the first draft needs no second comparison."""
    return live.library.hash != Library().hash


def _same_tasks(decision: Decision, tasks: Sequence[Task]) -> bool:
    return set(decision.gate_tasks) == {task.hash for task in tasks}


def _uses(decision: Decision, history: Sequence[Decision]) -> int:
    counts = Counter(task for each in (decision, *history) for task in each.gate_tasks)
    uses = max((counts[task] for task in decision.gate_tasks), default=0)
    if uses > WORN:
        log.warning("These gate tasks are worn: they have served %d decisions. Bring new ones.", uses)
    return uses


def _about(library: Library, live: Version) -> dict[str, Any]:
    return {"parent": live.hash, "draft": library.hash, "changes": library.changes_from(live.library)}


def _commit(workspace: Workspace, library: Library, decision: Decision) -> Decision:
    decision = workspace.store.commit(library, decision)
    workspace.evidence.save_draft(None)
    return decision
