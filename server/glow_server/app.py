"""One worker's application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from glow import Workspace
from glow_server.errors import Problem, explain_errors
from glow_server.guard import Guard
from glow_server.metrics import Timed
from glow_server.routes.dashboard import dashboard_routes
from glow_server.routes.history import history_routes
from glow_server.routes.library import library_routes
from glow_server.routes.outcomes import outcome_routes
from glow_server.routes.recall import recall_routes
from glow_server.routes.status import status_routes
from glow_server.routes.usage import usage_routes
from glow_server.service import Service


def make_app(workspace: Workspace) -> FastAPI:
    service = Service(workspace)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with service.chores():
            yield

    app = FastAPI(
        title="GLoW",
        version=version("skillglow"),
        description="Where the server has tokens, send one as `Authorization: Bearer TOKEN`.",
        responses={status: {"model": Problem} for status in ("4XX", 503)},
        lifespan=lifespan,
        redoc_url=None,
    )
    readers = library_routes, history_routes, usage_routes, dashboard_routes
    for routes in (recall_routes, outcome_routes, *readers, status_routes):
        app.include_router(routes(service))
    explain_errors(app)
    # For the docs page's "Authorize" button. The guard does the checking.
    describe = app.openapi
    scheme = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}

    def with_token() -> dict[str, Any]:
        spec = describe()
        return spec | {"components": spec["components"] | scheme, "security": [{}, {"token": []}]}

    app.openapi = with_token  # type: ignore[method-assign]
    app.add_middleware(Guard, workspace)
    app.add_middleware(Timed, service.metrics)
    return app
