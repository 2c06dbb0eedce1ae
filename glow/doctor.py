"""Check all that a workspace stores, and try each outside part once."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from glow.errors import GlowError, RunError
from glow.execution.agents import Attempt, Work
from glow.execution.folders import fill
from glow.execution.results import NO_STEPS, check_shape, quoted, shape_hint
from glow.execution.runner import Function, open_agent, open_verifier
from glow.execution.task_tests import tests_of
from glow.execution.verifiers import check_judgeable, is_compared, judge_work
from glow.figures import counted
from glow.models import open_model
from glow.models.chat import Request
from glow.models.embedders import open_embedder, open_routing_embedder
from glow.parts import Parts
from glow.processes import working_folder
from glow.recall.recaller import Recaller
from glow.records import Record, Task, Version
from glow.records.savings import omitted
from glow.store.checking import CheckingStore
from glow.store.library import LibraryStore
from glow.store.private_store import PrivateStore
from glow.store.trial import LiveTrialStore

_GREETING = "Reply with the word ready."
_FAILED = "The agent failed the one task that was tried. It must solve some for there to be anything to learn."


class Check(Record):
    """One thing that `doctor` tried, and how it went."""

    name: str
    status: Literal["ok", "failed", "skipped"]
    detail: str
    warning: str = omitted("")
    """What may keep `learn` from working, although the part ran."""


class Checkup(Record):
    """All the checks of `doctor`. `ok` says that none failed."""

    ok: bool
    checks: list[Check]


def examine(parts: Parts, given: Task | None, agent: Function | None, verifier: Function | None) -> Iterator[Check]:
    """Yield each check as it ends. Without a `given` task, the agent and the verifier get a made-up one."""
    settings, task = parts.settings, given or Task(instruction=_GREETING, expected="ready")
    work, passed = Work(answer=""), None

    def embedder() -> str:
        open_routing_embedder(settings).embed([_GREETING])
        return f"{settings.embedder.name} gives {open_embedder(settings).embed([_GREETING]).shape[1]} dimensions."

    def model() -> str:
        reply = open_model(settings.model, settings).complete(
            Request(messages=[{"role": "user", "content": _GREETING}])
        )
        if not reply.answer:
            raise GlowError(f"Its reply {reply.flaw}.")
        return f"It replied {quoted(reply.answer)}."

    def solve() -> str:
        nonlocal work
        work = open_agent(agent or "", settings).solve(Attempt(task), folder)
        if work.stopped:
            raise GlowError(f"{work.stopped} Raise `run.timeout` if it needs longer.")
        return f"It answered {quoted(work.answer)}."

    def judge() -> str:
        nonlocal passed
        opened = open_verifier(verifier, settings)
        check_judgeable(task, opened)
        try:
            judgement = judge_work(opened, task, work, folder, settings.run.timeout)
        except RunError as error:
            raise GlowError(f"{error}{'' if given else '. That was on a made-up task, so give a task file.'}") from None
        passed = judgement.success if judgement.success is not None else judgement.score == 1
        if judgement.success is False:
            check_shape(work.answer, task, is_compared(task, opened))
        outcome = {True: "a pass", False: "a fail", None: f"worth {judgement.score}"}[judgement.success]
        if tests_of(task):
            return f"The task's tests found {'the work' if agent else 'its untouched files'} {outcome}."
        answer = "the answer" if agent else "an empty answer"
        found = f"{'It' if verifier else 'Comparing with `expected`'} found {answer} {outcome}."
        missed = judgement.success is False and task.expected is not None
        return f"{found} The task expects {quoted(task.expected)}." if missed else found

    yield from _stores(parts.store.root, parts.private_store)
    yield (embedding := _try("embedder", embedder))
    if embedding.status == "ok":
        yield from _index(parts.store, parts.uncached_recaller, parts.indexes, parts.read_only)
    yield _try(
        "model", model, unless="" if settings.model else "Optional. None is set, so priors are mined from the runs."
    )
    with working_folder() as folder:
        fill(task, folder)
        on_request = "Tried only on request: `glow doctor TASKS --agent A`."
        solving = _try("agent", solve, unless="" if agent else on_request)
        yield _warning(solving, _doubt(work, task, not (verifier or tests_of(task))) if agent != "chat" else "")
        if solving.status == "failed":
            yield _try("verifier", judge, unless="Not tried, since the agent gave no answer to judge.")
        else:
            optional = "Optional. Without one, answers must equal `expected`."
            judging = _try("verifier", judge, unless="" if verifier or given else optional)
            yield _warning(judging, _FAILED if agent and given and not passed else "")


def _doubt(work: Work, task: Task, compared: bool) -> str:
    """What may be wrong with the form of the agent's result."""
    return shape_hint(work.answer, bool(work.steps), task, compared) or ("" if work.steps else NO_STEPS)


def _warning(check: Check, warning: str) -> Check:
    return check.model_copy(update={"warning": warning}) if check.status == "ok" else check


def _stores(library_root: Path, private_store: PrivateStore) -> Iterator[Check]:
    """A line for each fault, and none for what the workspace does not have."""
    store = CheckingStore(library_root)

    def library() -> str:
        if not (count := len(store.kept())):
            return "Empty, as a new one is."
        live = store.live()
        whole = f"{counted(count, 'version')} and {counted(len(store.decisions()), 'decision')} match their hashes"
        return f"Version {live.number} is live, with {counted(len(live.library.priors), 'family')}. {whole}."

    def trial() -> str:
        found = LiveTrialStore(library_root).trial()
        return f"A draft is served to {found.share:.0%} of episodes." if found else ""

    def draft() -> str:
        found = private_store.draft(strict=True)
        return f"It has {counted(len(found.library.priors), 'family')}." if found else ""

    faults = [Check(name="library", status="failed", detail=fault) for fault in store.faults()]
    checks = [*(faults or [_try("library", library)]), _try("trial", trial)]
    if private_store.exists():
        checks.append(
            _try("runs", lambda: f"The private store is whole, with {counted(private_store.check(), 'run')}.")
        )
        checks += [_try("draft", draft)] if checks[-1].status == "ok" else []
    yield from (check for check in checks if check.detail)


def _index(
    store: LibraryStore, open_recaller: Callable[[Version], Recaller], indexes: Path, read_only: bool
) -> Iterator[Check]:
    """A line for the live version's index, which is built if it is missing."""
    try:
        live = store.live()
    except GlowError:
        return  # The library's own lines have said why.

    def unstored() -> None:
        raise GlowError(f"Cannot write to {indexes}, so each start builds it again: free space or allow it.")

    def index() -> str:
        missing: list[bool] = []
        open_recaller(live).prepare(ask=lambda: missing.append(True))
        if not missing:
            return "Whole, and built from the live version."
        if read_only:
            return "It is missing or damaged. This workspace is read-only, so each start builds it again."
        open_recaller(live).prepare(ask=unstored)
        return "It was missing or damaged, and has been built."

    if live.library.priors:
        yield _try("index", index)


def _try(name: str, check: Callable[[], str], unless: str = "") -> Check:
    if unless:
        return Check(name=name, status="skipped", detail=unless)
    try:
        return Check(name=name, status="ok", detail=check())
    except (GlowError, OSError) as error:
        return Check(name=name, status="failed", detail=str(error))
