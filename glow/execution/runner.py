"""One run, from a fresh folder to a judgement. This is what a worker does, here or on a cluster."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from glow.config import RunSettings, Settings
from glow.errors import RunError
from glow.execution.agents import Agent, Attempt, FinalError, ProgramAgent, Work
from glow.execution.callables import CallableAgent, CallableVerifier, name_of
from glow.execution.chat_agent import ChatAgent
from glow.execution.folders import fill
from glow.execution.program import sources_of
from glow.execution.results import check_shape, shape_hint
from glow.execution.served import Served
from glow.execution.verifiers import ExpectedAnswer, Judgement, ProgramVerifier, Verifier, is_compared, judge_work
from glow.inputs import kept_input
from glow.models.usage import prices_in
from glow.processes import working_folder
from glow.records import Record, Run, Task, digest

Function = str | Callable[..., Any]
"""A command, `module:name`, or a callable that runs in this process."""


class Outcome(Record):
    run: Run
    seconds: float
    model: str = ""
    stopped: bool = False
    """The agent or the verifier was ended at a limit."""
    missing: str = ""
    """How the verifier ended, where it did not find a file or a module that the agent may have had to write."""
    hint: str = ""
    """What may be wrong with the form of a failing answer."""


@dataclass(frozen=True)
class Runner:
    agent: Agent
    verifier: Verifier
    name: str = ""
    """The agent as the user named it."""
    model: str = ""
    """Its model, where GLoW knows that before it runs."""
    sources: tuple[Path, ...] = ()
    """Where the code of the agent and of the verifier begins."""
    retries: int = 0
    via: str = ""
    """What stands between a context and the agent, such as a planner."""
    timeout: float = RunSettings().timeout
    """For the tests that a task names."""

    @classmethod
    def open(cls, agent: Function, verifier: Function | None, settings: Settings) -> "Runner":
        solver, judge = open_agent(agent, settings), open_verifier(verifier, settings)
        if isinstance(solver, ChatAgent):
            named = filter(None, [*settings.agent.tools, settings.agent.environment])
            model, sources = solver.model, [file for spec in named for file in sources_of(spec, "agent")]
        else:
            model, sources = "", solver.sources
        name = agent if isinstance(agent, str) else name_of(agent)
        return cls(
            solver, judge, name, model, (*sources, *judge.sources), settings.run.retries, timeout=settings.run.timeout
        )

    @property
    def identity(self) -> str:
        return digest(self.agent.identity, self.verifier.identity, *filter(None, [self.via]))

    def held(self) -> dict[str, str]:
        """What an agent or a verifier in this process holds now, as hashes."""
        parts = (each for each in (self.agent, self.verifier) if isinstance(each, CallableAgent | CallableVerifier))
        return {way: found for each in parts for way, found in each.held().items()}

    def key(self, attempt: Attempt) -> str:
        """Equal for two attempts only if one's run can stand for the other's."""
        task = attempt.task
        content = task.hash, task.instruction, task.expected, task.also_right, task.protect
        return digest(content, self.seen(attempt.served).key, self.identity, attempt.trial)

    def seen(self, served: Served) -> Served:
        """As much of it as this agent asks for. Two arms that are equal in that are one arm."""
        return served.as_seen(self.agent.takes)

    def run(self, attempt: Attempt, delay: float = 0) -> Outcome:
        time.sleep(delay)
        task, started = attempt.task, time.monotonic()
        with working_folder() as folder:
            fill(task, folder)
            work = self.agent.solve(attempt, folder)
            judgement = self._judge(task, work, folder)
        run = Run(
            instruction=task.instruction,
            input=kept_input(task.input),
            task_id=task.label,
            task_hash=task.hash,
            project=task.project,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            steps=work.steps,
            answer=work.answer,
            usage=work.usage,
            **judgement.model_dump(exclude={"stopped", "missing"}),
        )
        seconds, stopped = time.monotonic() - started, bool(work.stopped) or judgement.stopped
        compared = is_compared(task, self.verifier)
        hint = "" if run.passed or stopped else shape_hint(work.answer, bool(work.steps), task, compared)
        return Outcome(
            run=run, seconds=seconds, model=work.model, stopped=stopped, missing=judgement.missing, hint=hint
        )

    def _judge(self, task: Task, work: Work, folder: Path) -> Judgement:
        if work.stopped:
            return Judgement(success=False, feedback=work.stopped)
        try:
            judgement = self._verify(task, work, folder)
            if judgement.success is False or judgement.score == 0:
                check_shape(work.answer, task, is_compared(task, self.verifier))
        except RunError as error:
            raise FinalError(str(error), work.usage) from None
        return judgement

    def _verify(self, task: Task, work: Work, folder: Path, tries: int = 0) -> Judgement:
        """Again on the same work: were the agent run again, an answer that breaks the verifier would get more tries."""
        time.sleep(back_off(tries))
        try:
            return judge_work(self.verifier, task, work, folder, self.timeout)
        except RunError:
            if tries == self.retries:
                raise
        return self._verify(task, work, folder, tries + 1)


def back_off(tries: int) -> float:
    """The seconds to wait after that many errors."""
    return float(min(30, (2**tries - 1) / 2))


def open_agent(spec: Function, settings: Settings) -> ChatAgent | ProgramAgent | CallableAgent:
    if not isinstance(spec, str):
        return CallableAgent(spec, settings.run.timeout, prices_in(settings))
    if spec == "chat":
        return ChatAgent(settings)
    return ProgramAgent(spec, settings.run.timeout, prices_in(settings))


def open_verifier(spec: Function | None, settings: Settings) -> Verifier:
    if not isinstance(spec, str | None):
        return CallableVerifier(spec, settings.run.timeout)
    return ExpectedAnswer() if spec is None else ProgramVerifier(spec, settings.run.timeout)
