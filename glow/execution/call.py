"""A script that calls `module:name` with the JSON on stdin, so that a callable runs as any other command does.

It starts once for every run, so it imports nothing of GLoW.
"""

import importlib
import json
import os
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any


def call(role: str, target: str, start: str) -> None:
    sys.path[0] = start
    result_file = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # What the callable prints is not its result.
    module, _, name = target.partition(":")
    function = getattr(importlib.import_module(module), name)
    if role == "parameters":
        with result_file:
            json.dump(parameters(function), result_file)
        return
    given = json.load(sys.stdin.buffer)
    if role == "agent":
        optional = given["optional"] | ({"next": partial(_ask_next, given["next"])} if given["next"] else {})
        if missing := {"messages", "values", "next"}.intersection(parameters(function)) - optional.keys():
            sys.exit(f"`{min(missing)}` was not prepared, since {module} could not be imported when GLoW began.")
        result = apply(function, given["request"], Path.cwd(), optional)
    else:
        result = function(**given) if role == "tool" else apply(function, given, Path.cwd(), {})
    if hasattr(result, "__await__"):
        result = importlib.import_module("asyncio").run(result)
    with result_file:
        json.dump(as_output(role, result), result_file)


def parameters(function: Any) -> list[str]:
    """Its parameters' names, up to any `*args`."""
    import inspect

    found = inspect.signature(function).parameters.values()
    return [each.name for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def apply(function: Any, request: dict[str, Any], folder: Path, optional: dict[str, Any]) -> Any:
    """Pass the request's fields by name where the function names them, and otherwise the whole request."""
    names = parameters(function)
    fields = request | {name: value for name, value in request["task"].items() if name in ("instruction", "expected")}
    fields |= optional | {"folder": folder}
    if names and names[0] in fields:
        return function(**{name: fields[name] for name in names if name in fields})
    return function(request)


def plain_steps(steps: Any) -> Any:
    """The steps that an agent gives `next`, read as the steps that it hands in are."""
    return json.loads(json.dumps(steps, default=_plain))


def _ask_next(address: str, steps: Any) -> Any:
    from http.client import HTTPConnection  # Not urllib, which would go through any proxy that is set.

    host, _, path = address.removeprefix("http://").partition("/")
    with closing(HTTPConnection(host)) as connection:
        connection.request("POST", f"/{path}", json.dumps({"steps": plain_steps(steps)}).encode())
        answer = json.load(connection.getresponse())
    if "error" in answer:
        raise ValueError(answer["error"])
    return answer["next"]


def as_output(role: str, result: Any) -> Any:
    """What a callable returned, as the JSON that a command would have printed."""
    if role == "agent" and not isinstance(result, dict) and hasattr(result, "answer"):
        result = {name: getattr(result, name, None) for name in ("answer", "steps", "usage")}
    plain = json.loads(json.dumps(result, default=_plain))
    if role == "agent" and isinstance(result, tuple) and _is_answer_and_steps(plain):
        return dict(zip(("answer", "steps", "usage"), plain, strict=False))
    if role == "agent" and not (isinstance(plain, dict) and "answer" in plain):
        return {"answer": plain}
    if role == "verifier" and not isinstance(plain, dict):
        return {"success": plain} if isinstance(plain, bool) else {"score": plain}
    return plain


def _plain(value: Any) -> Any:
    """NumPy's values, pydantic's models and dataclasses as JSON's own types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "__dataclass_fields__"):
        return importlib.import_module("dataclasses").asdict(value)
    if " at 0x" in str(value):
        raise TypeError(f"it returned a {type(value).__name__}, which is neither JSON nor text")
    return str(value)


def _is_answer_and_steps(parts: list[Any]) -> bool:
    """As in `return answer, steps`, perhaps with the usage after them."""
    if len(parts) not in (2, 3) or not isinstance(parts[1], list) or not all(isinstance(p, dict) for p in parts[2:]):
        return False
    kinds = {"action"}, {"thought"}, {"tool", "arguments"}
    return all(isinstance(step, dict) and any(kind <= step.keys() for kind in kinds) for step in parts[1])


if __name__ == "__main__":
    call(*sys.argv[1:])
