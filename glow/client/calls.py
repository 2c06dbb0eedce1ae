"""Every call to a server, written once. `blocking.Client` runs the same code without an event loop."""

import json
import logging
import os
import uuid
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

import httpx2
from pydantic import JsonValue

from glow.client.episode import Answer, Episode
from glow.client.wire import Failed, explained, http_options, pieces, trace_headers
from glow.context import weave
from glow.errors import GlowError, NotFound
from glow.projects import is_path, project_of
from glow.recall.limits import Place, Queries, Steps, checked_place, checked_queries, checked_query
from glow.recall.query import Query, in_projects
from glow.records import Record, Run
from glow.records.feedback import checked_report

if TYPE_CHECKING:
    from glow.models.chat import ChatModel

log = logging.getLogger("glow")

Shape = TypeVar("Shape", bound=Record)

TIMEOUT = 2.0
_URL = "http://127.0.0.1:8765"
_MISTAKES = (401, 403, 422)
"""A wrong token, host or argument. Waiting would not mend it, so it must not pass for an outage."""


@dataclass(frozen=True)
class _RecallOptions:
    k: int
    episode: str | None
    budget: int | None
    count: bool
    project: str


class _Answers(Record):
    answers: list[Answer]
    trial: bool = False


class _Stored(Record):
    added: int


class AsyncClient:
    """A server's client. `url` defaults to `GLOW_URL`, else to `glow serve`'s own, and `token` to `GLOW_TOKEN`."""

    def __init__(self, url: str | None = None, token: str | None = None, timeout: float = TIMEOUT) -> None:
        self._open(http_options(url or os.environ.get("GLOW_URL") or _URL, token, timeout))
        self._seen = "", 0, "0"

    async def recall(
        self,
        instruction: str,
        k: int = 1,
        version: str | int | None = None,
        episode: str | None = None,
        budget: int | None = None,
        *,
        input: JsonValue = None,
        steps: Steps | None = None,
        count: bool = True,
        project: Place = None,
    ) -> Answer:
        """As `Workspace.recall`. If the server fails, the answer is the last base prior seen, marked `offline`.

        The answer's `after(steps)` gives the next step. `count=False` leaves it out of usage.
        `project`, by default the current folder, is looked up here, and the server is sent only its name.
        """
        query = {"instruction": instruction, "input": input, "steps": steps}
        return (await self.recall_batch([query], k, version, episode, budget, count=count, project=project))[0]

    async def recall_batch(
        self,
        instructions: Queries,
        k: int = 1,
        version: str | int | None = None,
        episode: str | None = None,
        budget: int | None = None,
        *,
        count: bool = True,
        project: Place = None,
    ) -> list[Answer]:
        """One answer for each instruction, in order, all from one version or from the draft on trial against it."""
        queries = in_projects(checked_queries(instructions), cache(project_of))
        options = _RecallOptions(k, episode, budget, count, _name_of(project))
        answers = await self._answers(queries, options, version)
        return [self._with_after(answer, query, options) for answer, query in zip(answers, queries, strict=True)]

    async def feedback(
        self,
        recall_id: str | None,
        success: bool | None = None,
        score: float | None = None,
        *,
        steps: int | None = None,
        errors: int | None = None,
        tokens: int | None = None,
        inferred: bool = False,
    ) -> bool:
        """Say how a recall's task went, as `Serving.add_feedback`. False, with a warning, if it was not stored."""
        outcome = checked_report(success, score, steps, errors, tokens, inferred).model_dump(exclude_defaults=True)
        return recall_id is not None and await self._store("feedback", {"recall_id": recall_id, **outcome})

    async def submit(self, runs: Iterable[Run]) -> bool:
        """Send runs to learn from. False, with a warning, unless the server has them all. A repeat adds nothing."""
        for piece in pieces([_as_sent(run) for run in runs]):
            if not await self._store("runs", {"runs": piece}):
                return False
        return True

    @asynccontextmanager
    async def episode(
        self,
        instruction: str,
        k: int = 1,
        version: str | int | None = None,
        model: str | None = None,
        budget: int | None = None,
        *,
        input: JsonValue = None,
        project: Place = None,
    ) -> AsyncIterator[Episode]:
        """Recall once, and send the runs and the outcome at the end. `model`, as `GLOW_MODEL`, writes local skills."""
        id, name = uuid.uuid4().hex, _name_of(project)
        writer = _writer(model) if model else None
        first = await self.recall(instruction, k, version, id, budget, input=input, project=name)

        async def ask_next(steps: Steps) -> str | None:
            query, options = checked_query(instruction, input), _RecallOptions(k, id, budget, False, name)
            try:
                return (await self._after(first, query, options, steps)).next
            except NotFound as error:  # It was purged. No other version may lead a run that began with this one.
                log.warning("GLoW gives no next step. %s", error)
                return None

        learned_in = None if project is None else name or None
        episode = Episode(id, instruction, first, writer, lambda steps: self._result(ask_next(steps)), learned_in)
        try:
            yield episode
        finally:
            episode.submitted = await self.submit(episode.runs)
            if scores := [run.soft for run in episode.runs if run.soft is not None]:
                taken = sum(len(run.steps) for run in episode.runs) or None
                await self.feedback(episode.recall.recall_id, episode.passed, max(scores), steps=taken)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _answers(
        self, queries: Sequence[Query], options: _RecallOptions, version: str | int | None
    ) -> list[Answer]:
        rows = [_as_row(query) for query in queries]
        answers: list[Answer] = []
        pinned = version
        try:
            for piece in pieces(rows):
                reply = await self._post(
                    "v1/recall/batch", vars(options) | {"instructions": piece, "version": pinned}, _Answers
                )
                answers += reply.answers
                if not reply.trial:  # A pin would put all the rest into the first answer's arm.
                    pinned = answers[-1].version_hash
        except Failed as failure:
            if failure.status in _MISTAKES:
                raise GlowError(str(failure)) from None
            if failure.status == 404 and version is not None:
                raise NotFound(str(failure)) from None
            return [self._offline(failure)] * len(rows)
        if answers:
            self._seen = answers[0].base, answers[0].version, answers[0].version_hash
        return answers

    def _with_after(self, answer: Answer, query: Query, options: _RecallOptions) -> Answer:
        object.__setattr__(answer, "_ask", lambda steps: self._result(self._after(answer, query, options, steps)))
        return answer

    async def _after(self, answer: Answer, query: Query, options: _RecallOptions, steps: Steps) -> Answer:
        asked, found = checked_query(query.instruction, query.input, steps, query.project), answer
        if answer.family or answer.has_fixes:
            (found,) = await self._answers([asked], replace(options, count=False), answer.version_hash)
        later = answer.model_copy(update={"next": found.next, "offline": found.offline, "reason": found.reason})
        return self._with_after(later, query, options)

    def _offline(self, failure: Failed) -> Answer:
        log.warning("GLoW serves no family prior. %s", failure)
        base, version, version_hash = self._seen
        return Answer(
            version=version,
            version_hash=version_hash,
            family=None,
            name=None,
            score=0,
            verified=False,
            context=weave(base),
            messages=[{"role": "system", "content": weave(base)}] if base.strip() else [],
            priors=[],
            base=base,
            reason=str(failure),
            candidates=[],
            recall_id=None,
            offline=True,
        )

    async def _store(self, kind: str, body: object) -> bool:
        try:
            await self._post(f"v1/{kind}", body, _Stored)
        except Failed as failure:
            level = logging.ERROR if failure.status in _MISTAKES else logging.WARNING
            log.log(level, "GLoW has not stored the %s. %s", kind, failure)
            return False
        return True

    async def _post(self, path: str, body: object, shape: type[Shape]) -> Shape:
        with explained():
            # Escaped, so that half an emoji reaches the server, which mends it.
            response = await self._send(path, json.dumps(body))
            return shape.model_validate_json(response.raise_for_status().content)

    def _result(self, call: Coroutine[Any, Any, Any]) -> Any:
        """A call as this client's user gets it: here, still to be awaited."""
        return call

    def _open(self, options: dict[str, Any]) -> None:
        self._http = httpx2.AsyncClient(**options)

    async def _send(self, path: str, content: str) -> httpx2.Response:
        return await self._http.post(path, content=content, headers=trace_headers())


def _as_row(query: Query) -> object:
    """An instruction that comes alone goes as its text, which a server of any release takes."""
    if query.input is None and query.steps is None and query.project is None:
        return query.instruction
    return query.model_dump(exclude_defaults=True, exclude={"steps": {"__all__": {"thought"}}})


def _name_of(project: Place) -> str:
    place = checked_place(project)
    return project_of("." if place is None else place)


def _as_sent(run: Run) -> dict[str, Any]:
    """A folder is looked up here, where it is."""
    named = {"project": project_of(run.project)} if run.project and is_path(run.project) else {}
    return run.model_dump(exclude_defaults=True) | named


def _writer(name: str) -> "ChatModel":
    from glow.config import Settings
    from glow.models import open_model

    return open_model(name, Settings())
