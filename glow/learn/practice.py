"""One round's attempts at the training tasks."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from glow.config import LearnSettings
from glow.execution.executor import Executor
from glow.execution.results import NO_STEPS, beside_expected
from glow.execution.verifiers import is_compared
from glow.learn.retries import Retries, attempt
from glow.models.chat import ChatModel
from glow.models.embedders import Embedder

log = logging.getLogger("glow")

_NEIGHBOURS = 2


def practise(
    executor: Executor,
    retries: Sequence[Retries],
    model: ChatModel | None,
    embedder: Embedder,
    settings: LearnSettings,
    round_number: int,
    scrub: Callable[[str], str],
) -> None:
    """Attempt each task until it passes. The executor stores the runs."""
    most = settings.attempts + settings.extra_attempts
    for number in range(most):
        chosen = retries if number < settings.attempts else _unexplored(embedder, retries)
        attempt(executor, chosen, model, round_number * most + number, f"Attempt {number + 1}", learn=True)
        runs = [run for each in retries for run in each.runs]
        # The chat agent, whose model is known, has steps only where it has tools.
        if (round_number, number) == (0, 0) and runs and not (executor.runner.model or any(run.steps for run in runs)):
            log.warning("%s", NO_STEPS)
    log.info("Solved %d of %d training tasks.", sum(each.passed for each in retries), len(retries))
    if not any(each.passed for each in retries) and (tried := next((each for each in retries if each.runs), None)):
        compared = is_compared(tried.task, executor.runner.verifier)
        log.warning("%s", beside_expected(tried.runs[0].answer, tried.task, compared, scrub))


def _unexplored(embedder: Embedder, retries: Sequence[Retries]) -> list[Retries]:
    """One pass is enough for a prior, so further attempts go where no task nearby has one."""
    vectors = embedder.embed([each.task.instruction for each in retries])
    return [
        each
        for each, vector in zip(retries, vectors, strict=True)
        if not any(retries[near].passed for near in np.argsort(-vectors @ vector)[: _NEIGHBOURS + 1])
    ]
