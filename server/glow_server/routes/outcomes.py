"""Feedback and runs: agents send them, and the workspace that learns collects them."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from glow import LoggedEpisode, LoggedFeedback, LoggedRecall, Run
from glow_server.metrics import Metrics
from glow_server.routes.recall import BATCH
from glow_server.served import ItsServing

Skip = Annotated[int, Query(ge=0, le=2**53, description="How many of the oldest to leave out.")]
Count = Annotated[int, Field(ge=0, le=2**53)]

_REPORTED = {"success": "boolean", "score": "number", "steps": "integer", "errors": "integer", "tokens": "integer"}


def _has(field: str, kind: str) -> JsonValue:
    return {"required": [field], "properties": {field: {"type": kind}}}


class Feedback(BaseModel):
    model_config = ConfigDict(strict=True, json_schema_extra={"anyOf": [_has(*each) for each in _REPORTED.items()]})

    recall_id: str = Field(max_length=200)
    success: bool | None = None
    score: float | None = Field(None, ge=0, le=1)
    steps: Count | None = None
    errors: Count | None = Field(None, description="How many of the steps failed.")
    tokens: Count | None = Field(None, description="All that the model read and wrote, the served context included.")
    inferred: bool = Field(False, description="It was read from a transcript, and a later report replaces it.")

    @model_validator(mode="before")
    @classmethod
    def _has_no_misspelt_outcome(cls, sent: object) -> object:
        """A report is final, so its outcome would be lost. Beside an outcome, a field that is unknown does no harm."""
        if not isinstance(sent, dict) or sent.get("success") is not None or sent.get("score") is not None:
            return sent
        if unknown := sent.keys() - cls.model_fields.keys():
            raise ValueError(f"there is no field `{min(unknown)}`: give the outcome as `success` or `score`")
        return sent

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if all(getattr(self, field) is None for field in _REPORTED):
            raise ValueError("give `success` or `score`, or else `steps`, `errors` or `tokens`")
        return self


class Runs(BaseModel):
    runs: list[Run] = Field(max_length=BATCH)


class Stored(BaseModel):
    added: int
    duplicates: int


def outcome_routes(metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["Outcomes"])

    @router.post("/v1/feedback")
    def send_feedback(serving: ItsServing, feedback: Feedback) -> Stored:
        """How a recall's task went. It is on disk before the answer.

        A report replaces the `inferred` ones of its episode. Otherwise only the first for a `recall_id` counts.
        """
        added = int(serving.add_feedback(**feedback.model_dump(exclude_defaults=True)))
        metrics.feedback.inc(added)
        outcome = feedback.success if feedback.score is None else feedback.score
        if added and outcome is not None and not feedback.inferred:  # A sum cannot take back one that is replaced.
            metrics.outcomes.observe(outcome)
        return Stored(added=added, duplicates=1 - added)

    @router.post("/v1/runs")
    def send_runs(serving: ItsServing, sent: Runs) -> Stored:
        """Runs to learn from. They are on disk before the answer, and a repeat adds nothing."""
        added = serving.add_runs(sent.runs)
        return Stored(added=added, duplicates=len(sent.runs) - added)

    @router.get("/v1/feedback")
    def collect_feedback(serving: ItsServing, skip: Skip = 0) -> list[LoggedFeedback]:
        """A page of this server's feedback, oldest first. An empty page is the last."""
        return serving.feedback_page(skip, BATCH)

    @router.get("/v1/feedback/recalls")
    def collect_recalls(serving: ItsServing, skip: Skip = 0) -> list[LoggedRecall]:
        """A page of the recalls that feedback refers to."""
        return serving.recall_page(skip, BATCH)

    @router.get("/v1/feedback/episodes")
    def collect_episodes(serving: ItsServing, skip: Skip = 0) -> list[LoggedEpisode]:
        """A page of the episodes that took part in live trials, with their arms."""
        return serving.episode_page(skip, BATCH)

    @router.get("/v1/runs", response_model_exclude_defaults=True)
    def collect_runs(serving: ItsServing, skip: Skip = 0) -> list[Run]:
        """A page of this server's runs, oldest first. An empty page is the last."""
        return serving.run_page(skip, BATCH // 10)

    return router
