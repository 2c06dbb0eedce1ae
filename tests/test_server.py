"""What a server answers, and what it refuses."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from serving import ASKS_HEAT, ASKS_NOTHING, ASKS_REFUND, HEAT, REFUND, commit, serving

from glow import GlowError, Workspace
from glow.parts import Parts
from glow.recall.limits import checked_queries
from glow.serving import batcher
from glow.serving.versions import LoadedVersion
from glow.store.traffic import _KEPT
from glow_server.bodies import BODY_BYTES


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    commit(home, HEAT)
    commit(home, HEAT, REFUND)
    return home


@pytest.fixture(scope="module")
def server(home):
    with serving(home) as server:
        yield server


def test_http_python_and_the_command_line_give_one_answer(server, home, glow, monkeypatch):
    monkeypatch.setenv("GLOW_HOME", str(home))
    for instruction, name in ((ASKS_HEAT, "heat"), (ASKS_NOTHING, None), ("", None)):
        answer = server.recall(instruction)
        assert answer.pop("recall_id") and answer["name"] == name
        assert answer == glow("recall", instruction, "--json").data
        assert answer == Workspace(home).recall(instruction).model_dump()


def test_a_batch_answers_every_row_in_order_whatever_stands_beside_it(server, home):
    asked = [ASKS_REFUND, ASKS_NOTHING, *(f"{ASKS_HEAT}, by door {'x' * n}" for n in range(40)), ASKS_REFUND]
    answers = server.http.post("/v1/recall/batch", json={"instructions": asked}).json()["answers"]
    alone = [Workspace(home).recall(instruction) for instruction in asked]
    assert [(each["name"], each["score"]) for each in answers] == [(each.name, each.score) for each in alone]
    assert len({each["recall_id"] for each in answers}) == len(asked)


def test_requests_at_once_each_get_their_own_answer(server):
    asked = [(f"Refund order {n} to the card", "refund") if n % 2 else (f"Heat {n} eggs", "heat") for n in range(60)]
    with ThreadPoolExecutor(20) as threads:
        answers = threads.map(lambda pair: server.recall(pair[0])["candidates"][0]["name"], asked)
    assert list(answers) == [name for _, name in asked]


def test_no_answer_depends_on_who_else_was_asking(server, home):
    asked = [f"{text} {'very ' * (n % 9)}soon, {n}" for n in range(40) for text in (ASKS_HEAT, ASKS_REFUND)]
    with ThreadPoolExecutor(32) as threads:
        answers = list(threads.map(server.recall, asked))
    workspace = Workspace(home)
    for instruction, answer in zip(asked, answers, strict=True):
        assert answer == workspace.recall(instruction).model_dump() | {"recall_id": answer["recall_id"]}


def test_a_pinned_recall_keeps_its_version(server):
    old = server.recall(ASKS_REFUND, version=1)
    assert (old["version"], old["name"]) == (1, None)
    assert server.recall(ASKS_REFUND, version=old["version_hash"])["version"] == 1
    assert server.recall(ASKS_REFUND)["version"] == 2
    assert server.http.post("/v1/recall", json={"instruction": "x", "version": 9}).status_code == 404


def test_a_repeated_feedback_counts_once(server, home):
    first, again = (server.recall(ASKS_REFUND, episode="ticket 7")["recall_id"] for _ in range(2))
    assert first == again != server.recall(ASKS_REFUND, episode="ticket 8")["recall_id"]
    sent = [server.http.post("/v1/feedback", json={"recall_id": first, "score": score}).json() for score in (0.5, 1)]
    assert sent == [{"added": 1, "duplicates": 0}, {"added": 0, "duplicates": 1}]
    assert Parts(home).traffic.use()[REFUND.family][1:3] == (1, 0.5)


def test_a_pasted_log_half_an_emoji_and_a_nul_are_ordinary(server):
    log = "\n".join(f"12:00:{n} worker {n} idle {{[" for n in range(5000))
    assert len(log) > 100_000
    for instruction in (f"{log}\n{ASKS_HEAT}", f"{ASKS_HEAT} \ud83d", f"{ASKS_HEAT}\0"):
        response = server.http.post("/v1/recall", content=json.dumps({"instruction": instruction}))
        assert response.json()["name"] == "heat"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/recall", b"{", 422, "not valid JSON"),
        ("/v1/recall", b"{'instruction': 'x'}", 422, "double quotes: line 1 column 2"),
        ("/v1/recall", b"", 422, "must be a JSON object"),
        ("/v1/recall", b'"Heat it"', 422, "must be a JSON object"),
        ("/v1/recall", b'{"instruction": "\\ud83d', 422, "JSON"),
        ("/v1/recall", b'{"instruction": "\xff"}', 422, "UTF-8"),
        ("/v1/recall", '{"instruction": "\\ud83d"}'.encode("utf-16"), 422, "UTF-8"),
        ("/v1/runs", b'{"runs": [{"instruction": "x", "usage": {"cost": 1e999}}]}', 422, "cost"),
        ("/v1/runs", b"[" + b"[]," * 200_000, 422, "limit of 200,000"),
        ("/v1/recall", b"{}", 422, "instruction"),
        ("/v1/recall", b'{"instruction": "x", "k": 0}', 422, "k"),
        ("/v1/recall", b"[" * 100_000, 422, "limit of 64"),
        ("/v1/recall", b" " * (BODY_BYTES + 1), 413, "limit of 8 MB"),
        ("/v1/recall/batch", json.dumps({"instructions": ["x"] * 1001}).encode(), 422, "at most 1000"),
        ("/v1/feedback", b'{"recall_id": "made-up", "success": true}', 404, "recall_id"),
        ("/v1/feedback", b'{"recall_id": "x", "score": NaN}', 422, "score"),
        ("/v1/feedback", b'{"recall_id": "x"}', 422, "`success` or `score`"),
        ("/v1/feedback", b'{"recall_id": "x", "sucess": true}', 422, "no field `sucess`"),
        ("/v1/feedback", b'{"recall_id": "x", "sucess": true, "steps": 3}', 422, "no field `sucess`"),
        ("/v1/feedback", b'{"recall_id": "made-up", "success": true, "note": ""}', 404, "recall_id"),
        ("/v1/runs", b'{"runs": [{"instruction": "x"}, {"instruction": " "}]}', 422, "runs.1.instruction"),
        ("/v1/nothing", b"{}", 404, "Not Found"),
        ("/healthz", b"{}", 405, "Not Allowed"),
    ],
    ids=lambda value: repr(value[:20]) if isinstance(value, bytes) else None,
)
def test_bad_input_gets_one_shape_of_error_that_names_the_cause(server, path, body, status, cause):
    response = server.http.post(path, content=body)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert cause in response.json()["error"]


def test_a_body_without_a_stated_length_meets_the_same_limit(server):
    chunks = (b" " * 2**20 for _ in range(9))
    assert server.http.post("/v1/recall", content=chunks).status_code == 413


def test_a_web_page_cannot_reach_a_local_server(server):
    def status(**headers):
        return server.http.post("/v1/recall", json={"instruction": "x"}, headers=headers).status_code

    assert [status(Host="pages.example"), status(Origin="https://pages.example"), status(Origin="null")] == [403] * 3
    assert [status(Origin=server.url), status(Host="localhost:80")] == [200, 200]


def test_tokens_part_readers_from_writers_and_stay_out_of_the_log(home):
    env = {
        "GLOW_SERVER__READ_TOKEN": "sesame-r",
        "GLOW_SERVER__WRITE_TOKEN": "sesame-w",
        "GLOW_SERVER__HOSTS": '["glow"]',
    }
    with serving(home, **env) as server:

        def statuses(token):
            http = httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}", "Host": "glow"})
            asked = http.post("/v1/recall", json={"instruction": "x"}), http.post("/v1/runs", json={"runs": []})
            return [each.status_code for each in (*asked, *map(http.get, ("/v1/runs", "/metrics", "/healthz")))]

        assert statuses("sesame") == [401, 401, 401, 401, 200]
        assert statuses("sesame-r") == [200, 403, 403, 200, 200]
        assert statuses("sesame-w") == [200] * 5
        assert server.http.get("/v1/decisions").status_code == 401
        assert "Send a token" in server.http.get("/v1/decisions").text
        assert "token is wrong" in server.http.get("/v1/decisions", headers={"Authorization": "Bearer sesame"}).text
        assert "sesame" not in server.log.read_text()


def test_another_interface_is_refused_without_a_token(glow):
    result = glow("serve", "--host", "0.0.0.0", "--port", "0")
    assert result.code == 1 and "needs a token" in result.err


def test_a_port_in_use_is_named(server, glow):
    result = glow("serve", "--port", httpx.URL(server.url).port)
    assert result.code == 1 and "already in use" in result.err


def test_metrics_count_recalls_by_route(server):
    def fallbacks():
        return float(re.search(r'glow_recalls_total{served="base"} (\S+)', server.http.get("/metrics").text)[1])

    server.recall(ASKS_NOTHING)
    before = fallbacks()
    server.recall(ASKS_NOTHING)
    assert fallbacks() == before + 1
    assert 'glow_request_seconds_count{route="/v1/recall",status="200"}' in server.http.get("/metrics").text


def test_metrics_sum_the_final_outcomes_without_repeats(server):
    def totals():
        text = server.http.get("/metrics").text
        names = "glow_feedback_total", "glow_outcome_count", "glow_outcome_sum"
        return [float(re.search(rf"^{name} (\S+)", text, re.M)[1]) for name in names]

    before = totals()
    reports = {"success": True}, {"success": False}, {"score": 0.5}, {"steps": 3}, {"success": True, "inferred": True}
    for report in reports:
        sent = {"recall_id": server.recall(ASKS_HEAT)["recall_id"], **report}
        for _ in range(2):
            server.http.post("/v1/feedback", json=sent)
    assert [now - was for now, was in zip(totals(), before, strict=True)] == pytest.approx([5, 3, 1.5])


def test_the_server_loads_neither_torch_nor_scikit_learn(server):
    import psutil

    server.recall(ASKS_HEAT)
    loaded = " ".join(region.path for region in psutil.Process(server.process.pid).memory_maps())
    assert "/onnxruntime/" in loaded and "/torch/" not in loaded and "/sklearn/" not in loaded


def test_a_full_queue_refuses_and_waiting_requests_share_a_batch(monkeypatch, tmp_path):
    monkeypatch.setattr(batcher, "QUEUE", 5)
    go, batches, answer = threading.Event(), [], Workspace(tmp_path).recall("")

    def recall(queries, k, budget):
        instructions = [query.instruction for query in queries]
        go.wait()
        batches.append(instructions)
        if instructions == ["broken"]:
            raise GlowError("The embedder is down.")
        return [answer] * len(instructions)

    async def ask():
        queue, served = batcher.Batcher(), LoadedVersion("hash", 1, None, recall, dict)
        limits = batcher.RecallLimits(1, None)
        waiting = [asyncio.create_task(queue.recall(served, checked_queries([text]), limits)) for text in "abcde"]
        await asyncio.sleep(0)
        with pytest.raises(batcher.Overloaded, match="limit of 5"):
            await queue.recall(served, checked_queries(["f"]), limits)
        go.set()
        await asyncio.gather(*waiting)
        with pytest.raises(GlowError):
            await queue.recall(served, checked_queries(["broken"]), limits)
        await queue.recall(served, checked_queries(["a", "g"]), limits)

    asyncio.run(ask())
    assert batches == [list("abcde"), ["broken"], ["g"]]


def test_a_lone_worker_answers_one_request_while_it_embeds_another(tmp_path):
    began, overtaken, answer = threading.Event(), threading.Event(), Workspace(tmp_path).recall("")
    slow, finished = "slow " * 1000, []

    def recall(queries, k, budget):
        instructions = [query.instruction for query in queries]
        if instructions == [slow]:
            began.set()
            overtaken.wait(10)
        finished.extend(instructions)
        return [answer]

    async def ask():
        queue, served = batcher.Batcher(), LoadedVersion("hash", 1, None, recall, dict, quick=True)
        first = asyncio.create_task(queue.recall(served, checked_queries([slow]), batcher.RecallLimits(1, None)))
        await asyncio.to_thread(began.wait)
        await queue.recall(served, checked_queries(["short"]), batcher.RecallLimits(1, None))
        overtaken.set()
        await first

    asyncio.run(ask())
    assert finished == ["short", slow]


def test_the_recall_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setitem(_KEPT, "recalls", 10)
    traffic = Parts(tmp_path).traffic
    traffic.add_recalls([(n, "", f"question {n}") for n in range(25)])
    assert traffic.use()[""].recalls == 10
    assert traffic.unmatched()[0] == (24, "question 24", 1)
