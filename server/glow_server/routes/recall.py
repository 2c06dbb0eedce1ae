"""Recall, for an agent that is about to start a task."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from glow import Recall
from glow_server.service import Service
from glow_server.tickets import recall_id

BATCH = 1000


class _Options(BaseModel):
    model_config = ConfigDict(strict=True, use_attribute_docstrings=True)

    k: int = Field(1, ge=1, le=20, strict=False)
    """The most priors to serve."""
    episode: str | None = Field(None, max_length=1000)
    """Any id for one task's attempts. Its recalls share a `recall_id` while they get the same prior."""
    version: int | str | None = None
    """The `version_hash` or `version` of an earlier answer, to keep that prior whatever is live now."""
    count: bool = True
    """False for a trial, which is left out of usage."""


class Question(_Options):
    instruction: str


class Questions(_Options):
    instructions: list[str] = Field(max_length=BATCH)


class Answer(Recall):
    recall_id: str


class Answers(BaseModel):
    answers: list[Answer]


def recall_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Recall"])

    async def answer(instructions: list[str], options: _Options) -> list[Answer]:
        recalls = await service.recall(instructions, options.k, options.version)
        if options.count:
            for instruction, recall in zip(instructions, recalls, strict=True):
                service.count(instruction, recall)
        return [Answer(**vars(recall), recall_id=recall_id(recall, options.episode)) for recall in recalls]

    @router.post("/v1/recall", response_model=Answer)
    async def recall(question: Question) -> Response:
        """The context for an instruction."""
        return _json((await answer([question.instruction], question))[0])

    @router.post("/v1/recall/batch", response_model=Answers)
    async def recall_batch(questions: Questions) -> Response:
        """An answer for each instruction, in order, all from one version."""
        return _json(Answers(answers=await answer(questions.instructions, questions)))

    return router


def _json(model: BaseModel) -> Response:
    """FastAPI would validate it a second time."""
    return Response(model.model_dump_json(), media_type="application/json")
