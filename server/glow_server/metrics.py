"""Prometheus metrics, summed over the workers."""

import os
import time
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Summary, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glow import ServingStatus

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        seconds = Histogram("glow_request_seconds", "Requests.", ["route", "status"], buckets=_BUCKETS, registry=own)
        self.seconds = cache(seconds.labels)
        self.recalls = cache(Counter("glow_recalls", "Recalls, by what was served.", ["served"], registry=own).labels)
        self.feedback = Counter("glow_feedback", "Feedback, without repeats.", registry=own)
        self.outcomes = Summary("glow_outcome", "Final outcomes: each a score, or 1 or 0 for success.", registry=own)
        self.version = Gauge("glow_version", "The version served.", multiprocess_mode="mostrecent", registry=own)
        self.stale = Gauge("glow_stale", "1 while HEAD cannot be served.", multiprocess_mode="mostrecent", registry=own)

    def render(self, status: ServingStatus) -> bytes:
        self.version.set(status.version)
        self.stale.set(status.version_problem is not None)
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)


class Timed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._seconds = metrics.seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's pattern, never the path: a client must not be able to mint labels.
                route = scope.get("glow.route") or getattr(scope.get("route"), "path", "other")
                self._seconds(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, timed)
