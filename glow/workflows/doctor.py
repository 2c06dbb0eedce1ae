"""Try each outside part once."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from glow.errors import GlowError
from glow.execution.agents import Attempt, Work
from glow.execution.runner import copy_files, open_agent, open_verifier
from glow.execution.verifiers import check_judgeable
from glow.figures import counted
from glow.models import open_model
from glow.models.chat import Request
from glow.models.embedders import open_embedder, open_encoder
from glow.processes import working_folder
from glow.records import Record, Task, as_text
from glow.sources.tasks import read_tasks
from glow.workspace import Workspace

_GREETING = "Reply with the word ready."


class Check(Record):
    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str


def examine(workspace: Workspace, tasks: Path | None, agent: str | None, verifier: str | None) -> Iterator[Check]:
    settings = workspace.settings
    task = read_tasks(tasks)[0] if tasks else Task(instruction=_GREETING, expected="ready")
    work = Work(answer="")

    def library() -> str:
        live = workspace.store.live()
        return f"Version {live.number}, with {counted(len(live.library.priors), 'family')}."

    def embedder() -> str:
        open_encoder(settings).embed([_GREETING])
        return f"{settings.embedder.name} gives {open_embedder(settings).embed([_GREETING]).shape[1]} dimensions."

    def model() -> str:
        reply = open_model(settings.model, settings).complete(
            Request(messages=[{"role": "user", "content": _GREETING}])
        )
        if not reply.answer:
            raise GlowError(f"Its reply {reply.flaw}.")
        return f"It replied {reply.answer[:60]!r}."

    def solve() -> str:
        nonlocal work
        work = open_agent(agent or "", settings).solve(Attempt(task, ""), folder)
        if work.stopped:
            raise GlowError(f"{work.stopped} Raise `run.timeout` if it needs longer.")
        return f"It answered {as_text(work.answer)[:60]!r}."

    def judge() -> str:
        opened = open_verifier(verifier, settings)
        check_judgeable(task, opened)
        judgement = opened.judge(task, work, folder)
        if judgement.crash:
            raise GlowError(
                f"It crashed{'' if tasks else ' on a made-up task, so give a task file'}: {judgement.crash}"
            )
        outcome = {True: "a pass", False: "a fail", None: f"worth {judgement.score}"}[judgement.success]
        return f"{'It' if verifier else 'Comparing with `expected`'} found the answer {outcome}."

    yield _try("library", library)
    yield _try("embedder", embedder)
    yield _try("model", model, unless="" if settings.model else "None is set, so priors are mined from the runs.")
    with working_folder() as folder:
        if task.files:
            copy_files(task.files, folder)
        yield _try("agent", solve, unless="" if agent else "Name one with --agent, and give a task file.")
        yield _try(
            "verifier", judge, unless="" if verifier or tasks else "None is named, so answers must equal `expected`."
        )


def _try(name: str, check: Callable[[], str], unless: str = "") -> Check:
    if unless:
        return Check(name=name, status="skipped", detail=unless)
    try:
        return Check(name=name, status="ok", detail=check())
    except GlowError as error:
        return Check(name=name, status="failed", detail=str(error))
