"""Reading the library and its history."""

from fastapi import APIRouter

from glow import Decision
from glow_server.service import Service


def library_routes(service: Service) -> APIRouter:
    router, store = APIRouter(tags=["Library"]), service.workspace.store

    @router.get("/v1/decisions")
    def decisions() -> list[Decision]:
        """Newest first."""
        return store.decisions()

    return router
