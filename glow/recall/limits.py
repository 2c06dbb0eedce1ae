"""What a caller may ask of recall: the types and sizes of its arguments."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from glow.errors import WrongUsage, first_problem
from glow.projects import is_path
from glow.recall.query import Query
from glow.records import Step

MOST_STEPS = 1000
STEPS_CHARACTERS = 2_000_000
INPUT_CHARACTERS = 1_000_000
PROJECT_CHARACTERS = 4096
_BLANK = Query(instruction="")

Steps = Sequence[Step | Mapping[str, Any]]
"""The run so far, as a caller gives it."""
Queries = Sequence[str | Query | Mapping[str, Any]]
"""Each is an instruction, or has one as `instruction`, with `input`, `steps` and `project` if it likes."""
Place = str | os.PathLike[str] | None
"""A project, as a caller gives it: a folder, a repository's URL or a name."""


def checked_queries(given: Queries, project: Place = None) -> list[Query]:
    """`project` is for those that give none. Raises `WrongUsage` for the first with a wrong type or past a limit."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise WrongUsage(f"`instructions` must be a list of texts, not {type(given).__name__}.")
    queries = []
    for each in given:
        row = vars(each) if isinstance(each, Query) else each
        if not (isinstance(row, Mapping) and "instruction" in row):
            row = {"instruction": each}
        place = project if row.get("project") is None else row["project"]
        queries.append(checked_query(row["instruction"], row.get("input"), row.get("steps"), place))
    return queries


def checked_query(instruction: object, input: object = None, steps: object = None, project: object = None) -> Query:
    """Raises `WrongUsage` for a wrong type, or a size past its limit."""
    if not isinstance(instruction, str):
        raise WrongUsage(f"An instruction must be text, not {type(instruction).__name__}.")
    request = {"instruction": instruction, "project": checked_place(project)}
    if input is None and steps is None:
        return _BLANK.model_copy(update=request)
    if not isinstance(steps, list | tuple | None):
        raise WrongUsage(f'`steps` must be a list of {{"action", "observation"}}, not {type(steps).__name__}.')
    if steps and len(steps) > MOST_STEPS:
        raise WrongUsage(f"`steps` is over the limit of {MOST_STEPS:,} steps.")
    try:
        details = Query.model_validate({"instruction": "", "input": input, "steps": steps})
    except ValidationError as error:
        raise WrongUsage(f"{_query_problem(error)}.") from None
    except TypeError as error:  # An action or an observation may be any JSON, which is read as its text.
        raise WrongUsage(f"`steps`: {error}.") from None
    if _characters(details.input) > INPUT_CHARACTERS:
        raise WrongUsage(f"`input` is over the limit of {INPUT_CHARACTERS:,} characters.")
    if steps_characters(details.steps or []) > STEPS_CHARACTERS:
        raise WrongUsage(f"`steps` is over the limit of {STEPS_CHARACTERS:,} characters.")
    return details.model_copy(update=request)


def _query_problem(error: ValidationError) -> str:
    """As `first_problem`, with the right shape where a step has another."""
    problem = error.errors()[0]
    if problem["loc"][:1] != ("steps",):
        return first_problem(error)
    wrong = (
        f"`steps.{problem['loc'][-1]}` is not an object" if problem["type"] == "model_type" else first_problem(error)
    )
    return f'{wrong}: give steps as [{{"action": "search(id=7)", "observation": "what came back"}}]'


def checked_place(project: object) -> str | None:
    """A project as text. A path object stays a folder, though it may look like a name."""
    if isinstance(project, os.PathLike):
        project = os.fsdecode(project)
        project = project if is_path(project) else f"./{project}"
    if not isinstance(project, str | None):
        raise WrongUsage(f"`project` must be a folder, a repository's URL or a name, not {type(project).__name__}.")
    if project and len(project) > PROJECT_CHARACTERS:
        raise WrongUsage(f"`project` is over the limit of {PROJECT_CHARACTERS:,} characters.")
    return project


def steps_characters(steps: Iterable[Step]) -> int:
    """The size of all that following reads. A call counts once, as its action or as its arguments."""
    return sum(max(len(step.action), _characters(step.arguments)) + len(step.observation) for step in steps)


def _characters(value: object) -> int:
    if value is None:
        return 0
    return len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
