"""Whether a commit's tests tell the code before it from the code after it, every time."""

from collections.abc import Callable

from glow.commits.results import PassOver
from glow.execution.task_tests import Tested
from glow.figures import listed


def tests_to_pass(run_before: Callable[[], Tested], run_after: Callable[[], Tested], repeats: int) -> list[str]:
    """The tests that always pass after the change. One of them must always fail before it, and not on an import."""
    before = _finished(run_before(), "before")
    if before.any_ran and set(before.results.values()) == {"passed"}:
        raise PassOver("its tests pass before the change")
    after = _finished(run_after(), "after")
    if not after.any_ran:
        raise PassOver("its tests cannot start", after.cause)
    passing = _with(after, "passed")
    if not (mended := passing - _with(before, "passed")):
        raise PassOver("its tests fail after the change", after.cause)
    if not (telling := mended & _with(before, "failed")):
        raise PassOver("its tests only fail to load before the change", before.cause)
    steady = set(passing)
    for _ in range(repeats - 1):
        again = _finished(run_before(), "before")
        steady -= {name for name in passing if again.results.get(name) != before.results.get(name)}
        steady &= _with(_finished(run_after(), "after"), "passed")
        if not steady & telling:
            raise PassOver("its tests are flaky", listed(sorted(telling)))
    return sorted(steady)


def _finished(tested: Tested, when: str) -> Tested:
    if tested.stopped:
        raise PassOver("its tests ran out of time", f"That was {when} the change: see --timeout.")
    if tested.killed:
        raise PassOver("its tests crashed", f"A signal ended them {when} the change.")
    return tested


def _with(tested: Tested, result: str) -> set[str]:
    return {name for name, found in tested.results.items() if found == result}
