"""The HTTP routes."""

import uuid
from typing import Self

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, model_validator

from glow import GlowError, Recall, Workspace


class Question(BaseModel):
    instruction: str
    k: int = Field(1, ge=1, le=20)


class Answer(Recall):
    recall_id: str


class Feedback(BaseModel):
    recall_id: str = Field(pattern=r"^[0-9a-f]{32}$")
    success: bool | None = None
    score: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if self.success is None and self.score is None:
            raise ValueError("give `success` or `score`")
        return self


def make_app(workspace: Workspace) -> FastAPI:
    app = FastAPI(title="GLoW", redoc_url=None)
    # A web page can point a name of its own at 127.0.0.1.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.post("/v1/recall")
    def recall(question: Question) -> Answer:
        """The context for an instruction."""
        answer, recall_id = workspace.recall(question.instruction, question.k), uuid.uuid4().hex
        workspace.evidence.log_recall(recall_id, answer.version, answer.family)
        return Answer(**dict(answer), recall_id=recall_id)

    @app.post("/v1/feedback")
    def feedback(outcome: Feedback) -> JSONResponse:
        """How the task of an earlier recall went. Sent again, it replaces what was sent before."""
        score = float(bool(outcome.success)) if outcome.score is None else outcome.score
        if not workspace.evidence.add_feedback(outcome.recall_id, outcome.success, score):
            return _error(404, "No recall has that `recall_id`.")
        return JSONResponse({"recorded": True})

    @app.get("/healthz")
    def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(RequestValidationError)
    def refused(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        return _error(422, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}")

    @app.exception_handler(GlowError)
    def failed(request: Request, error: GlowError) -> JSONResponse:
        return _error(503, str(error))

    return app


def _error(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)
