"""The shape of what an agent hands in, and answers that have another."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import JsonValue

from glow.errors import RunError
from glow.execution.matching import matches
from glow.records import Task, as_text, parse_json

SHAPE = '{"answer": ..., "steps": [{"action": ..., "observation": ...}]}'
NO_STEPS = f"The agent gave no steps, so its priors cannot say which tools to use or in which order: give {SHAPE}"

_QUOTED = 60
_STEP_NAMES = {"action", "observation", "thought", "tool"}
_ANSWER_NAMES = {"answer", "output", "result", "response", "content", "text", "final_answer", "final_output"}


def check_shape(answer: JsonValue, task: Task, is_compared: bool) -> None:
    """For an answer that failed: refuse one that is a wrapping around the answer, and so was never judged.

    `is_compared` says that no verifier of the user's, which may expect that wrapping, has read it.
    """
    answer = _parsed(answer, "{")
    if task.expected is None or type(answer) is type(task.expected):
        return
    if isinstance(answer, dict) and (names := [key for key in answer if key.lower() in {*_ANSWER_NAMES, "steps"}]):
        given, inner = f"an object with `{names[0]}`", list(answer.values())
    elif isinstance(answer, list) and len(answer) in (2, 3) and isinstance(answer[1], list | dict):
        given, inner = "an answer and more in a list", answer[:1]
    else:
        return
    if is_compared or any(matches(each, task.expected) for each in inner):
        raise RunError(f"The agent gave {given}: give the answer alone, or {SHAPE}")


def shape_hint(answer: JsonValue, has_steps: bool, task: Task, is_compared: bool) -> str:
    """What may be wrong with the form of an answer. It is no error, since a right answer can have any form."""
    if not as_text(answer).strip() and not task.files and task.expected != "":
        return f"The agent gave no answer: have it return or print {SHAPE}"
    answer = _parsed(answer, "{", "[")
    parts = list(answer.values()) if isinstance(answer, dict) else answer if isinstance(answer, list) else []
    if not has_steps and type(answer) is not type(task.expected) and _holds_steps(answer):
        whole = "an object without `answer`" if isinstance(answer, dict) else "a list or a pair"
        return f"The agent gave {whole}, and all of it was taken as the answer. If it holds steps, give {SHAPE}"
    if is_compared and any(matches(part, task.expected) for part in parts):
        return f"The expected answer came inside a list or an object: give the answer alone, or {SHAPE}"
    return ""


def beside_expected(answer: JsonValue, task: Task, is_compared: bool, scrub: Callable[[str], str]) -> str:
    """One failing answer and what to do about it, for a command in which no run passed."""
    expects = "" if task.expected is None else f", and it expects {quoted(scrub(as_text(task.expected)))}"
    advice = (
        "Without a verifier the two must be equal. If the answer is right, give --verify (`verify=` in Python)."
        if is_compared
        else "`glow doctor TASKS --agent A --verify V` tries the agent and the verifier on one task."
    )
    return f"The answer to task {task.title} was {quoted(answer)}{expects}. {advice}"


def quoted(value: object) -> str:
    """The start of an answer, for a message."""
    text = as_text(value)
    return repr(text if len(text) <= _QUOTED else f"{text[:_QUOTED]}...")


def _parsed(answer: JsonValue, *starts: str) -> JsonValue:
    """What a command prints is text, unless it is an object with `answer`."""
    if isinstance(answer, str) and answer.startswith(starts):
        with suppress(ValueError):
            return parse_json(answer)  # type: ignore[no-any-return]
    return answer


def _holds_steps(answer: JsonValue) -> bool:
    """Whether it looks like an answer together with its steps."""
    if isinstance(answer, list):
        return len(answer) in (2, 3) and sum(isinstance(part, list) for part in answer) == 1
    if not isinstance(answer, dict):
        return False
    steps = (step for part in answer.values() if isinstance(part, list) for step in part if isinstance(step, dict))
    return "steps" in answer or any(_STEP_NAMES & step.keys() for step in steps)
