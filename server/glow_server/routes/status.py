"""Health, readiness and metrics, for whatever runs the server."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ConfigDict

from glow_server.service import Service


class Readiness(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    status: Literal["ok", "stale"]
    """`stale`: HEAD names a version that cannot be served, and the last good one still is."""
    version: int
    version_hash: str
    problem: str | None


def status_routes(service: Service) -> APIRouter:
    router, live = APIRouter(tags=["Status"]), service.live

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """The process answers."""
        return {"status": "ok"}

    @router.get("/readyz")
    async def readiness() -> Readiness:
        """What is served. A stale server still answers 200, or one bad copy would take every replica out."""
        served, problem = live.served, live.problem
        return Readiness(
            status="stale" if problem else "ok",
            version=served.number,
            version_hash=served.hash,
            problem=problem and problem.replace(str(service.workspace.home), "."),
        )

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> PlainTextResponse:
        """In Prometheus's text format."""
        return PlainTextResponse(service.metrics.render(), media_type="text/plain; version=0.0.4")

    return router
