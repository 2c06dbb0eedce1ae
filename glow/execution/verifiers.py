"""What a verifier is: a program, or else a comparison with `expected`. A task's own tests come first."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic import JsonValue, ValidationError

from glow.errors import GlowError, RunError, first_problem
from glow.execution.agents import Work
from glow.execution.folders import fill, restore_protected
from glow.execution.matching import matches
from glow.execution.program import Program, printed_object
from glow.execution.task_tests import TaskTests, python_path, run_tests, tests_of
from glow.figures import listed
from glow.processes import OUTPUT_LIMIT, Finished, run_process, working_folder
from glow.records import Record, Score, Task, Text, digest

_CANNOT_JUDGE = 125
_SHAPES = 'True or False, a score from 0 to 1, or {"success": ..., "feedback": ...}'
_FEEDBACK_LIMIT = 2000
_TRACE_LIMIT = 2**16
_UNCAUGHT = re.compile(
    r"^(\s*\+ Exception Group )?Traceback \(most recent call last\):$|^Exception in thread |^Node\.js v\d", re.M
)
_RAISED = re.compile(r"^(?:Exception in thread \S+ |\s+\| )?([\w.]*(?:Error|Exception|Timeout)\b.*)", re.M)
_FRAME = re.compile(r'^[\s|]+File "(.*)", line \d|^\s+at (?:.*\()?(?:file://)?(/[^:]*):\d', re.M)
_TEST_REPORT = re.compile(r"^(Ran \d+ tests? in|FAILED \(|FAILED \S+::|E   )", re.M)
_CANNOT_START = re.compile(
    r".*(No module named|can't open file|file or directory not found|: error: (unrecognized|the following) arg).*"
)
_OUTSIDE_CAUSE = re.compile(r"[\w.]*(Connect\w*Error|URLError).*")
_REPORTED_OUTSIDE_CAUSE = re.compile(rf"^(?:E +)?({_OUTSIDE_CAUSE.pattern})", re.M)
_REPORTED_ASSERTION = re.compile(r"^(E +)?(AssertionError|assert )", re.M)
_MISSING = re.compile(r"No module named|(can't open file|file or directory( not found)?:) '?[^/']")


class Judgement(Record):
    success: bool | None = None
    score: Score | None = None
    feedback: Text = ""
    stopped: bool = False
    """The verifier was ended at a limit, which fails the run: the work under test may be what hangs."""
    missing: str = ""
    """It ended for want of a module, or of a file in the working folder. That fails the run, if it can judge others."""


class Verifier(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def sources(self) -> Sequence[Path]: ...

    def judge(self, task: Task, work: Work, folder: Path) -> Judgement:
        """Raises RunError where it could not judge."""
        ...


class ExpectedAnswer:
    identity = "expected"
    sources: Sequence[Path] = ()

    def judge(self, task: Task, work: Work, folder: Path) -> Judgement:
        """A task without `expected` is left unscored."""
        passes = any(matches(work.answer, right) for right in (task.expected, *task.also_right))
        return Judgement(success=passes if "expected" in task.model_fields_set else None)


def check_judgeable(task: Task, verifier: Verifier) -> None:
    if is_compared(task, verifier) and "expected" not in task.model_fields_set:
        advice = "add one, name its column with --column expected=NAME, or name a verifier with --verify"
        raise GlowError(f"Task {task.title} has no `expected`: {advice}.")


def is_compared(task: Task, verifier: Verifier) -> bool:
    """Whether the answer is judged by being equal to `expected`."""
    return not tests_of(task) and isinstance(verifier, ExpectedAnswer)


def judge_work(verifier: Verifier, task: Task, work: Work, folder: Path, timeout: float) -> Judgement:
    """A task that names its tests must pass them, and then the user's verifier if there is one."""
    restore_protected(task, folder)
    if tests := tests_of(task):
        judgement = _by_tests(task, tests, folder, timeout)
        if not judgement.success or isinstance(verifier, ExpectedAnswer):
            return judgement
    return verifier.judge(task, work, folder)


def _by_tests(task: Task, tests: TaskTests, folder: Path, timeout: float) -> Judgement:
    """Each test must be seen to pass: an exit code of 0 also comes from tests that were skipped."""
    tested = run_tests(tests, folder, timeout)
    if tested.stopped:
        return Judgement(success=False, feedback="The tests did not finish.", stopped=True)
    if not tested.any_ran:
        # They ran on the untouched files when the task was made, so that tells broken work from a broken machine.
        with working_folder() as untouched:
            fill(task, untouched)
            if not (again := run_tests(tests, untouched, timeout)).any_ran:
                raise RunError(f"The task's tests no longer run here, even on its untouched files: {again.cause}")
    if not (failing := [name for name in tests.passing if tested.results.get(name) != "passed"]):
        return Judgement(success=True)
    return Judgement(success=False, feedback=f"Not passed: {listed(failing)}\n{tested.output[-_FEEDBACK_LIMIT:]}")


class ProgramVerifier:
    def __init__(self, spec: str, timeout: float) -> None:
        self._program = Program.parse(spec, "verifier")
        self._timeout = timeout
        self.identity, self.sources = digest(spec), self._program.sources

    def judge(self, task: Task, work: Work, folder: Path) -> Judgement:
        request, words = verifier_request(task, work), self._program.words_for(task)
        try:
            modules = self._program.modules_for(python_path(tests_of(task), folder))
            finished = run_process(words, json.dumps(request) + "\n", folder, self._timeout, modules)
        except OSError as error:
            raise RunError(f"The verifier cannot start: {error}") from None
        if finished.code is None:
            how = f"printed over {OUTPUT_LIMIT // 2**20} MB" if finished.flooded else "did not finish"
            return Judgement(success=False, feedback=f"The verifier {how}.", stopped=True)
        if finished.code == _CANNOT_JUDGE:
            raise RunError(f"The verifier could not judge ({finished.complaint})")
        # A test runner that fails quotes what the code under test printed, and that is no judgement.
        if printed := printed_object(finished.stdout, "success", "score", at_end=finished.code != 0):
            return read_judgement(printed)
        crash = _crash(finished, folder, task).replace(str(folder.resolve()), ".").replace(str(folder), ".")[:300]
        if crash and not _MISSING.search(crash):
            raise RunError(f"The verifier crashed with {crash}")
        feedback = (finished.stdout + finished.stderr).strip()[-_FEEDBACK_LIMIT:]
        return Judgement(success=finished.code == 0, feedback=feedback, missing=crash)


def verifier_request(task: Task, work: Work) -> dict[str, Any]:
    """All that a verifier is told."""
    return {"task": task.model_dump(mode="json") | {"id": task.label}} | work.model_dump(include={"answer", "steps"})


def read_judgement(printed: dict[str, JsonValue]) -> Judgement:
    """From the object that a verifier printed or returned."""
    try:
        judgement = Judgement.model_validate({key: printed.get(key) for key in ("success", "score", "feedback")})
    except ValidationError as error:
        raise RunError(f"The verifier gave a wrong result ({first_problem(error)}): give {_SHAPES}") from None
    if judgement.success is None and judgement.score is None:
        raise RunError("The verifier gave neither `success` nor `score`: have it return True for a pass")
    return judgement


def _crash(finished: Finished, folder: Path, task: Task) -> str:
    """How the verifier itself died. Empty where it gave a verdict, or the work under test raised."""
    if not finished.code:
        return ""
    if finished.code < 0 or finished.code in (126, 127):  # A signal, or a shell that could not run something.
        return finished.complaint
    trace = finished.stderr[-_TRACE_LIMIT:]
    if _TEST_REPORT.search(report := f"{finished.stdout[-_TRACE_LIMIT:]}\n{trace}"):
        return "" if _REPORTED_ASSERTION.search(report) else _last(_REPORTED_OUTSIDE_CAUSE, report)
    if not _UNCAUGHT.search(trace):
        return next((line for line in trace.splitlines()[-5:] if _CANNOT_START.fullmatch(line[:1000])), "")
    # Of chained exceptions, the last one ended it.
    trace = trace.rpartition("Traceback (most recent call last):")[2]
    raised = next(iter(_RAISED.findall(trace)), "") or finished.complaint
    if "Assertion" in raised.partition(":")[0]:
        return ""
    files = [python or node for python, node in _FRAME.findall(trace)]
    # `<string>` is an answer given to `exec`, unless the verifier is itself a `python -c`.
    in_work = any(file == "<string>" != files[0] or _is_work(Path(file), folder.resolve(), task) for file in files)
    in_work |= raised.startswith("ImportError") and str(folder.resolve()) in raised
    return "" if in_work and not _OUTSIDE_CAUSE.match(raised) else raised


def _is_work(file: Path, folder: Path, task: Task) -> bool:
    """What the task protects is the verifier's own."""
    protected = (path for pattern in task.protect for path in folder.glob(pattern))
    return file.is_relative_to(folder) and not any(map(file.is_relative_to, protected))


def _last(pattern: re.Pattern[str], text: str) -> str:
    return next((found[1] for found in reversed(list(pattern.finditer(text)))), "")
