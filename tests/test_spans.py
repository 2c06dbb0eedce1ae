"""Spans for recall and feedback."""

import asyncio
import subprocess
import sys

import pytest
from endpoint import Endpoint
from fastapi.testclient import TestClient
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from serving import ASKS_HEAT, ASKS_NOTHING, HEAT

from glow import AsyncClient, Client, GlowError
from glow.serving.spans import traced
from glow_server.app import make_app

PRIVATE = "marmalade"
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def exporter(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)  # The real one can be set only once.
    return exporter


@pytest.fixture
def http(workspace, exporter):
    with TestClient(make_app(workspace), base_url="http://localhost") as client:
        yield client


def own(exporter):
    return [span for span in exporter.get_finished_spans() if span.name.startswith("glow.")]


def test_a_recall_and_its_feedback_share_an_id_and_join_the_callers_trace(http, exporter):
    parent = {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
    answer = http.post("/v1/recall", json={"instruction": ASKS_HEAT}, headers=parent).json()
    http.post("/v1/feedback", json={"recall_id": answer["recall_id"], "success": False, "steps": 4})
    recall, feedback = own(exporter)
    assert (recall.name, feedback.name) == ("glow.recall", "glow.feedback")
    assert recall.context.trace_id == int(TRACE_ID, 16)
    assert dict(recall.attributes) == {
        "glow.requests": 1,
        "glow.served": 1,
        "glow.family": HEAT.family,
        **{f"glow.{key}": answer[key] for key in ("version", "version_hash", "score", "recall_id")},
    }
    assert dict(feedback.attributes) == {
        "glow.recall_id": answer["recall_id"],
        "glow.feedback.added": True,
        "glow.feedback.success": False,
        "glow.feedback.steps": 4,
        "glow.feedback.inferred": False,
    }


def test_both_clients_send_the_trace_that_they_are_called_in(exporter):
    async def report(url):
        async with AsyncClient(url, "any") as client:
            await client.feedback("id", True)

    with Endpoint() as endpoint, Client(endpoint.url, "any") as client:
        endpoint.embed = {"added": 1}
        client.feedback("id", True)
        with trace.get_tracer("agent").start_as_current_span("task") as task:
            client.feedback("id", True)
            asyncio.run(report(endpoint.url))
    sent = [headers.get("traceparent", "")[3:35] for _, headers in endpoint.seen]
    assert sent == ["", *[f"{task.get_span_context().trace_id:032x}"] * 2]


def test_a_batch_in_the_callers_process_is_one_span_under_the_callers(workspace, exporter):
    with trace.get_tracer("agent").start_as_current_span("task") as task:
        workspace.recall_batch([ASKS_HEAT, ASKS_NOTHING])
    (span,) = own(exporter)
    assert span.parent == task.get_span_context()
    assert dict(span.attributes) == {"glow.requests": 2, "glow.served": 1}


def test_no_span_holds_what_a_client_sent_even_after_an_error(http, exporter):
    asked = {"instruction": f"Heat the {PRIVATE} and put it on the table"}
    steps = [{"action": f"take {PRIVATE}", "observation": PRIVATE}]
    whole = asked | {"input": PRIVATE, "project": PRIVATE, "episode": PRIVATE, "steps": steps}
    assert http.post("/v1/recall", json=whole).json()["family"] == HEAT.family
    assert PRIVATE in http.post("/v1/recall", json=asked | {"version": PRIVATE}).json()["error"]
    assert http.post("/v1/recall", json=asked | {"k": PRIVATE}).status_code == 422
    assert http.post("/v1/feedback", json={"recall_id": PRIVATE, "success": True}).status_code == 404
    assert [span.attributes.get("error.type") for span in own(exporter)] == [None, "NotFound", "NotFound"]
    assert [span.status.is_ok for span in own(exporter)] == [True, False, False]
    assert PRIVATE not in "".join(span.to_json() for span in exporter.get_finished_spans())


def test_a_recall_that_raises_still_raises(workspace, exporter):
    with workspace.serving() as serving, pytest.raises(GlowError):
        asyncio.run(serving.recall([ASKS_HEAT], k=0))
    assert len(own(exporter)) == 1


def test_without_a_provider_no_span_is_started(monkeypatch):
    monkeypatch.setattr(trace, "get_tracer", lambda name: pytest.fail("A tracer was asked for."))
    with traced("glow.recall") as span:
        assert span is None


def test_a_recall_does_not_import_opentelemetry(workspace):
    code = "import glow, sys; glow.Workspace(sys.argv[1]).recall(sys.argv[2]); print('opentelemetry' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, workspace.home, ASKS_HEAT], text=True) == "False\n"
