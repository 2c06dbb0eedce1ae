"""From a draft to a decision: screen it, confirm it, and commit it if it helps."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from glow.config import GateSettings
from glow.errors import BudgetSpent, GlowError
from glow.execution.estimate import Estimate, RunCount, estimate
from glow.execution.executor import Executor
from glow.execution.served import Served
from glow.gate.candidates import Screening
from glow.gate.cheaper import Cheaper, warn_of_few_tasks
from glow.gate.commit import change_ids, commit, decision_facts, live_parent
from glow.gate.comparison import Arm, Comparison, Measurement, differing
from glow.gate.error_budget import ErrorBudget
from glow.gate.pairing import changed_by_draft, gate_result
from glow.gate.questions import earlier_answer, request_key, setting_key
from glow.gate.recognition import recorded_hashes, unseen_and_seen, warn_left_out
from glow.gate.rules import LIVE_LIBRARY, NO_SKILLS, Sequential
from glow.gate.screening import Repair
from glow.gate.shrinking import undiluted, unmeasured_removal
from glow.gate.wanted import advice, wanted_tasks
from glow.parts import Parts
from glow.recall.recaller import Recaller
from glow.records import Decision, Draft, Library, Task, Version, digest
from glow.statistics import interval
from glow.store.library import LibraryStore
from glow.store.paired import PairedStore

log = logging.getLogger("glow")

Serving = Callable[[Library, Sequence[Task]], list[Served]]
"""From a library, what each task gets."""

_SCREENED_OUT = "Screened out:"


def gate(
    parts: Parts,
    executor: Executor,
    draft: Draft,
    tasks: Sequence[Task],
    train: Sequence[Task],
    level: float,
    *,
    repair: Repair | None = None,
    replaces: Draft | None = None,
    serving: Serving | None = None,
) -> Decision:
    """Judge a draft at `level`, or at what is left of the tasks' error budget if that is less.

    With `train`, it is screened first, and `repair` makes one more candidate for each family.
    `replaces` is the stored draft that this one grew from, by default the one stored now. No later one is touched.
    `serving` says what a library gives each task, where that is not what recall would.
    """
    replaces = replaces or parts.private_store.draft() or draft
    live, before = live_parent(parts, draft), executor.measured()
    settings = parts.settings.gate
    unseen = _unseen(settings, tasks, draft.library, train)
    setting = setting_key(settings, executor, unseen)
    # Screening is a roll of the dice too, so a request that has been answered is not screened again.
    key = partial(request_key, setting, parts.settings.recall, parts.routing_embedder_of(draft.library).identity)
    requests, request = parts.private_store.shelf("requests"), key(draft, train)
    if earlier := earlier_answer(parts.store.decisions(), (requests.get(request) or b"").decode()):
        return parts.store.record(earlier)
    budget = _error_budget(parts.store, settings, unseen, level, request)
    if budget and not budget.allowance:
        facts = decision_facts(draft, live) | dict(executor.measured().since(before))
        return parts.store.record(
            Decision(verdict="undecided", reason=budget.refusal, more_tasks=budget.new_tasks_needed, **facts)
        )
    if budget and budget.allowance:
        warn_of_few_tasks(settings, len(budget.tasks), budget.allowance.level)
    try:
        chosen = _screening(parts, live, train).choose(executor, draft, repair) if train else draft
        usable = budget.tasks if budget else unseen
        confirmation = _Confirmation(
            settings, parts.store, parts.recaller, executor, usable, budget, setting, parts.scrubber.text
        )
        decision = confirmation.decide(chosen, live, serving or parts.served)
    except BudgetSpent as spent:
        raise BudgetSpent(f"{str(spent).rstrip('.')}. The gate decided nothing, and the draft is kept") from None
    except GlowError as error:
        raise GlowError(f"The gate decided nothing, and the draft is kept. {error}") from None
    measured = executor.measured().since(before)
    update = dict(measured) | {"reused_runs": measured.reused_runs + decision.reused_runs}
    update["change_ids"] = change_ids(draft, chosen)  # The verdict is also on what screening set aside.
    left_out = chosen.library.changes_from(draft.library).get("removed")
    if left_out and _SCREENED_OUT not in decision.reason:
        update["reason"] = f"{decision.reason} {_SCREENED_OUT} {', '.join(left_out)}."
    decision = decision.model_copy(update=update)
    if decision.verdict == "accepted":
        gated_on = [*chosen.library.gated_on, *decision.gate_tasks]
        decision = commit(parts, chosen.library.replace(gated_on=gated_on), decision, replaces)
    else:
        if train and decision.verdict == "undecided":  # More tasks are to settle this library, not the unscreened one.
            parts.private_store.replace_draft(replaces.library.hash, chosen)
        requests.put_many(dict.fromkeys([request, key(chosen, train)], decision.question.encode()))
        decision = parts.store.record(decision)
    if budget:
        budget.close()
    return decision


def estimate_gate(parts: Parts, executor: Executor, tasks: Sequence[Task], train: Sequence[Task]) -> Estimate:
    draft, settings = parts.draft(), parts.settings.gate
    live, unseen = live_parent(parts, draft), _unseen(settings, tasks, draft.library, train)
    setting = setting_key(settings, executor, unseen)
    request = request_key(
        setting, parts.settings.recall, parts.routing_embedder_of(draft.library).identity, draft, train
    )
    budget = _error_budget(parts.store, settings, unseen, settings.alpha, request)
    if budget and not budget.allowance:
        raise GlowError(budget.refusal)
    comparison = Comparison(executor, budget.tasks if budget else unseen)
    ours, theirs = (_seen(executor, parts.served(each, comparison.tasks)) for each in (draft.library, live.library))
    everywhere, bare = range(len(ours)), [Served()] * len(ours)
    if settings.rule == "tolerance":
        least = most = executor.unpaid(comparison.attempts(everywhere, [ours, theirs, bare], 0))
        likely: float = least
    else:
        places = differing(ours, theirs)
        comparisons = [(places, theirs)]
        if (places or draft.library.only_shrinks(live.library)) and _suspects(live, ours, theirs):
            comparisons.append((differing(ours, bare), bare))
        least = executor.unpaid(comparison.attempts(places, [ours, theirs], 0))
        most = sum(
            executor.unpaid(comparison.attempts(where, [ours, other], trial))
            for where, other in comparisons
            for trial in range(settings.trials)
        )
        # Against no skills only that arm is new, and a draft that does no harm is mostly cleared in one trial.
        likely = least * settings.likely_trials + (len(_suspects(live, ours, theirs)) if len(comparisons) > 1 else 0)
    if not train:
        return estimate(executor, RunCount(least, likely, most))
    first, later = _screening(parts, live, train).attempts(executor, draft)
    # Screening may leave nothing to confirm.
    screening = executor.unpaid(first)
    return estimate(executor, RunCount(screening, screening + later / 2 + likely, screening + later + most))


def _screening(parts: Parts, live: Version, train: Sequence[Task]) -> Screening:
    settings, best = parts.settings.gate, parts.private_store.shelf("best")
    return Screening(train, settings, parts.without_forgotten.version(live).library, parts.store, best, parts.recaller)


@dataclass(frozen=True)
class _Confirmation:
    """Judges a screened draft against the live library on the gate tasks."""

    settings: GateSettings
    store: LibraryStore
    recaller: Callable[[Version], Recaller]
    executor: Executor
    tasks: Sequence[Task]
    budget: ErrorBudget | None
    """None under the paper's rule, which has no error rate."""
    setting: str
    scrub: Callable[[str], str]

    def decide(self, draft: Draft, live: Version, serving: Serving) -> Decision:
        library, facts = draft.library, decision_facts(draft, live)
        ours, theirs = (_seen(self.executor, serving(each, self.tasks)) for each in (library, live.library))
        shrinks = self.settings.by == "success" and library.only_shrinks(live.library)
        if shrinks and self.budget and (reason := self._unmeasured_removal(library, live.library)):
            if not differing(ours, theirs):
                return Decision(verdict="undecided", reason=reason, **facts)
            log.warning("%s Until then it passes only if it gains.", reason)
            shrinks = False
        if not (differing(ours, theirs) or shrinks):
            reason = "It serves every gate task just what the live library does."
            if not live.hash:
                reason = "It serves nothing to any gate task."
            if not facts["changes"]:
                reason = "It changes no prior of the live library." if library.priors else "It has no priors."
            return Decision(verdict="rejected", reason=reason, lift=0, ci=(0, 0), tasks=len(ours), **facts)
        question = digest(self.setting, *([each.key for each in arm] for arm in (ours, theirs)))
        if earlier := earlier_answer(self.store.decisions(), question):
            return earlier.model_copy(update=facts)
        hashes, history = recorded_hashes(self.tasks), self.store.decisions()
        comparison, level = Comparison(self.executor, self.tasks), None
        if self.budget:
            found, level = self._confirm(self.budget, comparison, ours, theirs, live, shrinks)
        else:
            scores = (decision.score for decision in history if decision.gate_tasks == hashes)
            found = comparison.tolerate(ours, theirs, best_before=next(scores, None) or 0.0)
        errors, uses = len(self.tasks) - len(found.gains), Counter(task for each in history for task in each.gate_tasks)
        wanted, reason = {}, found.ruling.reason
        if found.ruling.more_tasks and not shrinks and len(changed := differing(ours, theirs)) < len(ours):
            recallers = map(self.recaller, (Version(library=library), live))
            wanted = wanted_tasks(recallers, [self.tasks[at] for at in changed], found.ruling.more_tasks / len(ours))
            reason += advice(wanted, len(changed), len(ours))
        decision = Decision(
            **vars(found.ruling) | {"reason": reason + f" Tasks left out for errors: {errors}." * bool(errors)},
            wanted_tasks=wanted,
            **facts,
            level=level,
            score=found.score,
            lift=float(found.gains.mean()),
            ci=interval(found.gains),
            tasks=len(found.gains),
            runs=len(comparison.used),
            question=question,
            gate_tasks=hashes,
            gate_uses=max(uses[task] for task in hashes) + 1,
        )
        if found.pairs:
            moved = list(changed_by_draft(self.tasks, found.pairs, self.scrub))
            result = gate_result(decision, self.executor.measured(), found.pairs, (ours, theirs), moved, live.number)
            PairedStore(self.executor.private_store).keep(result, moved)
        return decision

    def _unmeasured_removal(self, library: Library, live: Library) -> str:
        return unmeasured_removal(library, live, self.recaller(Version(library=live)), self.tasks)

    def _confirm(
        self,
        budget: ErrorBudget,
        comparison: Comparison,
        ours: Arm,
        theirs: Arm,
        live: Version,
        shrinks: bool,
    ) -> tuple[Measurement, float]:
        assert budget.allowance
        settings, level = self.settings, budget.allowance.level
        budget.announce()
        margin, rival = settings.margin if shrinks else None, LIVE_LIBRARY if live.hash else NO_SKILLS
        rule = Sequential(level, settings.trials, margin, budget.allowance.next_level, rival)
        judge = rule if settings.by == "success" else Cheaper(rule, settings.by, settings.margin)
        # A thin budget makes it harder to pass, and must not make it harder to be caught doing harm.
        harm = Sequential(settings.alpha, settings.trials)
        found = comparison.confirm(judge, harm, ours, theirs, _suspects(live, ours, theirs), budget.charge)
        budget.charge(level)
        return undiluted(found, len(differing(ours, theirs)), settings.margin), level


def _seen(executor: Executor, arm: Arm) -> Arm:
    return list(map(executor.runner.seen, arm))


def _error_budget(
    store: LibraryStore, settings: GateSettings, tasks: Sequence[Task], level: float, name: str
) -> ErrorBudget | None:
    return ErrorBudget(store, tasks, level, settings.alpha, name) if settings.rule == "sequential" else None


def _unseen(settings: GateSettings, tasks: Sequence[Task], library: Library, train: Sequence[Task]) -> list[Task]:
    """In order of hash, so that the order of a file decides nothing."""
    # The paper gates on its training tasks.
    seen = {*library.trained_on, *(task.hash for task in train)}
    unseen, trained_on = unseen_and_seen(tasks, seen if settings.rule == "sequential" else set())
    if not unseen:
        raise GlowError("Every gate task is a training task of the draft, so none can confirm it: give other tasks.")
    warn_left_out(trained_on, "gate task", "that the draft was trained on")
    return sorted(unseen, key=lambda task: task.hash)


def _suspects(live: Version, ours: Arm, theirs: Arm) -> Sequence[int]:
    """The tasks on which the draft may be worse than no skills, even though it beats the live library."""
    if not any(theirs):
        return []
    return [place for place in (differing(ours, theirs) if live.verified else range(len(ours))) if ours[place]]
