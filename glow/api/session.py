"""From a method's arguments to its tasks, its executor and its models."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path

from glow.api.options import Function, RunOptions, Tasks, checked
from glow.config import Settings
from glow.distill.writing import uses_model
from glow.errors import BudgetSpent, GlowError, WrongUsage
from glow.execution.budget import Budget
from glow.execution.executor import Executor
from glow.execution.job import open_job
from glow.execution.pools import open_pool
from glow.execution.program import load
from glow.execution.runner import Runner
from glow.execution.verifiers import check_judgeable
from glow.execution.work_done import WorkCheck
from glow.figures import spending
from glow.models import endpoint_address, open_model
from glow.models.chat import CachedModel, ChatModel
from glow.models.usage import prices_in
from glow.parts import Parts
from glow.progress import open_progress
from glow.records import Library, Task, Version, digest
from glow.sources.tasks import distinct_tasks, named_columns, read_tasks
from glow.teams.assembly import Teams
from glow.teams.deliberation import Deliberator, IsSettled
from glow.teams.voting import meaning_by


class AgentCall:
    """One call that runs an agent. What the caller leaves out comes from the settings under `run`."""

    def __init__(
        self,
        parts: Parts,
        agent: Function | None,
        verify: Function | None,
        options: RunOptions,
        dry_run: bool,
        shows_progress: bool,
        by: str | None = "success",
    ) -> None:
        """`by` is the measure that the call judges by, or None for the setting `gate.by`."""
        self._options, self._dry_run, self._shows_progress = checked(RunOptions, options), dry_run, shows_progress
        given = {name: value for name in ("workers", "timeout") if (value := self._options.get(name))}
        run = parts.settings.run.model_copy(update=given)
        self.parts = copy(parts)
        """With this call's own settings, since other threads may share the workspace."""
        self.parts.settings = parts.settings.model_copy(update={"run": run, "gate": parts.settings.gate.judging_by(by)})
        self._columns = named_columns({**run.columns, **(self._options.get("columns") or {})})
        if not (agent := run.agent if agent is None else agent):
            raise WrongUsage("Name the agent: give --agent, or set `agent` under `[run]` in glow.toml.")
        self._agent, self._verify = agent, (run.verify if verify is None else verify) or None
        self._runner = self._open_runner(agent, self.parts.settings)

    def _open_runner(self, agent: Function, settings: Settings) -> Runner:
        runner, scrub = Runner.open(agent, self._verify, settings), self.parts.scrubber.text
        # Decisions name the agent, and a command may hold a key.
        return replace(runner, name=scrub(runner.name), model=scrub(runner.model))

    def other_runner(self, agent: Function | None, model: str | None) -> Runner:
        """A second agent under the same verifier: the one given, or the chat agent with that model."""
        settings, agent = self.parts.settings, self._agent if agent is None else agent
        if model is not None:
            if agent != "chat" or not model:
                raise WrongUsage(
                    "--against-model names a model for the chat agent. For your own, give --against AGENT."
                )
            settings = settings.model_copy(update={"agent": settings.agent.model_copy(update={"model": model})})
        runner = self._open_runner(agent, settings)
        if runner.model:
            _check_priced(runner.model, settings, Budget(max_cost=self._options.get("max_cost")))
        # Two agents that look alike may still differ, so one's runs must never stand for the other's.
        return replace(runner, via="against") if runner.identity == self._runner.identity else runner

    def titled(self, tasks: Sequence[Task]) -> list[Task]:
        """With titles that a message may quote."""
        return [task.with_scrubbed_title(self.parts.scrubber.text) for task in tasks]

    def rows(self, tasks: Tasks) -> list[Task]:
        """Every task as it is given, repeats included."""
        return self.titled(read_tasks(tasks, self._columns))

    def tasks(self, tasks: Tasks) -> list[Task]:
        """Each task once. One that the verifier could not judge is refused."""
        distinct = self.titled(distinct_tasks(tasks, self._columns))
        for task in distinct:
            check_judgeable(task, self._runner.verifier)
        return distinct

    @contextmanager
    def executor(self, command: str, tasks: Sequence[Task], *design: object) -> Iterator[Executor]:
        """After an interruption, the same `command`, `tasks` and `design` find their finished runs again."""
        parts, runner, options = self.parts, self._runner, self._options
        budget = Budget(
            options.get("max_runs"), options.get("max_tokens"), options.get("max_cost"), options.get("max_seconds")
        )
        if runner.model:
            _check_priced(runner.model, parts.settings, budget)
        name = digest(command, sorted(task.hash for task in tasks), *design)
        version, fresh = options.get("agent_version"), options.get("fresh", False)
        with (
            open_pool(parts.settings.run.workers, options.get("scheduler")) as pool,
            open_job(parts.private_store, runner, name, version, fresh, self._dry_run) as job,
            closing(
                open_progress(self._shows_progress, lambda: f"{spending(budget.usage)} spent", pool.size)
            ) as progress,
            resumable(),
        ):
            yield Executor(runner, job, parts.private_store, parts.runs, pool, budget, progress, self._work_check())

    @contextmanager
    def executor_beside(self, first: Executor, runner: Runner) -> Iterator[Executor]:
        """For a second agent. Its runs are kept apart, and it shares the first one's workers and budget."""
        version, fresh = self._options.get("agent_version"), self._options.get("fresh", False)
        with open_job(first.private_store, runner, f"beside {first.job.scope}", version, fresh, self._dry_run) as job:
            shared = first.private_store, first.runs, first.pool, first.budget, first.progress
            yield Executor(runner, job, *shared, self._work_check())

    def _work_check(self) -> WorkCheck | None:
        by = self.parts.settings.gate.by
        return None if by == "success" else WorkCheck(by)


def open_teams(
    parts: Parts,
    executor: Executor,
    library: Library,
    compare: Function | None,
    plans: bool,
    judge: IsSettled | None = None,
) -> Teams:
    settings = parts.settings
    function = load(compare, "comparison", Path.cwd()) if compare and isinstance(compare, str) else compare
    meaning = meaning_by(function) if callable(function) else None
    if plans and not settings.model:
        raise GlowError("Planning needs a model: set GLOW_MODEL.")
    planner = paid_model(parts, executor.budget) if plans else None
    deliberator = Deliberator(executor, settings.team.vote == "weighted", meaning, judge)
    recaller = parts.recaller(Version(library=library))
    return Teams(library, recaller, settings.team, deliberator, parts.scrubber.text, planner)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except BudgetSpent as spent:
        raise BudgetSpent(f"{str(spent).rstrip('.')}. The same command goes on from what was paid for.") from None


def writer_model(parts: Parts, budget: Budget) -> ChatModel | None:
    settings = parts.settings
    return paid_model(parts, budget) if settings.model and uses_model(settings.writer) else None


def paid_model(parts: Parts, budget: Budget) -> ChatModel:
    settings = parts.settings
    _check_priced(settings.model, settings, budget)
    model, replies = open_model(settings.model, settings), parts.private_store.shelf("replies")
    return CachedModel(model, replies, budget.pay, settings.writer.max_tokens)


def _check_priced(model: str, settings: Settings, budget: Budget) -> None:
    """A local model is free, and OpenRouter says what each reply cost."""
    is_known = model.startswith("local:") or "//openrouter.ai/" in endpoint_address(settings) or prices_in(settings)
    if budget.max_cost is not None and not is_known:
        advice = "set `input_price` and `output_price` (0 for a free model), or use --max-tokens"
        raise GlowError(f"--max-cost cannot be enforced, since the price of {model} is not known: {advice}.")
