"""The client for code without an event loop. Over a blocking connection, a coroutine ends in its first step."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx2

from glow.client.calls import TIMEOUT, AsyncClient
from glow.client.wire import trace_headers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Calls(AsyncClient):
    def _open(self, options: dict[str, Any]) -> None:
        self._blocking = httpx2.Client(**options)

    async def _send(self, path: str, content: str) -> httpx2.Response:
        return self._blocking.post(path, content=content, headers=trace_headers())

    def _result(self, call: Coroutine[Any, Any, Any]) -> Any:
        return _finish(call)

    async def close(self) -> None:
        self._blocking.close()


def _finish(call: Coroutine[Any, Any, Result]) -> Result:
    try:
        call.send(None)
    except StopIteration as end:
        result: Result = end.value
        return result
    raise AssertionError("A blocking call waited for an event loop.")


def _blocking(
    method: Callable[Concatenate[AsyncClient, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    @wraps(method)
    def call(client: "Client", /, *args: Arguments.args, **options: Arguments.kwargs) -> Result:
        return _finish(method(client._calls, *args, **options))

    return call


def _entered(
    method: Callable[Concatenate[AsyncClient, Arguments], AbstractAsyncContextManager[Result]],
) -> Callable[Concatenate["Client", Arguments], AbstractContextManager[Result]]:
    @contextmanager
    @wraps(method)
    def enter(client: "Client", /, *args: Arguments.args, **options: Arguments.kwargs) -> Iterator[Result]:
        manager = method(client._calls, *args, **options)
        value = _finish(manager.__aenter__())
        try:
            yield value
        finally:
            _finish(manager.__aexit__(None, None, None))

    return enter


class Client:
    """`AsyncClient` without `await`. Safe to share between threads."""

    def __init__(self, url: str | None = None, token: str | None = None, timeout: float = TIMEOUT) -> None:
        self._calls = _Calls(url, token, timeout)

    recall = _blocking(AsyncClient.recall)
    recall_batch = _blocking(AsyncClient.recall_batch)
    feedback = _blocking(AsyncClient.feedback)
    submit = _blocking(AsyncClient.submit)
    episode = _entered(AsyncClient.episode)

    def close(self) -> None:
        _finish(self._calls.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
