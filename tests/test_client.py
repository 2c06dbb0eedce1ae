"""The Python clients, their episodes, and `glow collect`."""

import asyncio
import pickle
import socket
import subprocess
import sys
from contextlib import contextmanager

import guided
import pytest
from endpoint import Endpoint
from serving import ASKS_HEAT, ASKS_NOTHING, ASKS_REFUND, HEAT, TOKENS, commit, serving, until

from glow import AsyncClient, Client, GlowError, NotFound, Recall, Run, Workspace
from glow.parts import Parts


@pytest.fixture(scope="module")
def url(workspace):
    with serving(workspace.home, **TOKENS) as server:
        yield server.url


@pytest.fixture
def client(url):
    with Client(url, "writes", timeout=60) as client:
        yield client


@contextmanager
def nobody(listening=False):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_both_clients_answer_as_the_library_does(client, url, workspace):
    async def ask():
        async with AsyncClient(url, "reads", timeout=60) as other:
            return await other.recall_batch(asked, k=2)

    asked = [ASKS_HEAT, ASKS_NOTHING, ASKS_REFUND] * 400
    expected = workspace.recall_batch(asked, k=2)
    assert [recall.name for recall in expected[:3]] == ["heat", None, "refund"]
    for answers in (client.recall_batch(asked, k=2), asyncio.run(ask())):
        assert [Recall(**vars(answer)) for answer in answers] == expected


def test_an_answer_gives_the_next_step_of_its_own_version_uncounted_and_says_when_it_cannot(tmp_path, caplog):
    async def awaited(url):
        async with AsyncClient(url, timeout=60) as other:
            return await (await other.recall(guided.ASKS_REFUND, count=False)).after(found)

    commit(tmp_path, guided.REFUND)
    asked, found = [ASKS_NOTHING, guided.ASKS_REFUND], [{"action": guided.FIND, "observation": "found"}]
    local = Workspace(tmp_path).recall(guided.ASKS_REFUND)
    with serving(tmp_path) as server:
        client = Client(server.url, timeout=60)
        unmatched, answer = client.recall_batch(asked)
        assert asyncio.run(awaited(server.url)).next == local.after(found).next
        commit(tmp_path, HEAT)
        until(lambda: server.http.get("/readyz").json()["version"] == 2)
        assert answer.after([]).next == f"Next: {guided.FIND}" and unmatched.after([]).next is None
        assert answer.after([]).after(found) == answer.model_copy(update={"next": local.after(found).next})
        assert server.http.get("/v1/usage").json()["recalls"] == 2
    with client:
        late = answer.after(found)
        assert (late.next, late.offline, late.context) == (None, True, answer.context) and "reach" in caplog.text
        assert client.recall(guided.ASKS_REFUND).after([]).offline
    with pytest.raises(GlowError, match="steps="):
        pickle.loads(pickle.dumps(answer)).after([])


def test_what_is_not_text_is_refused_alike_by_the_client_and_the_workspace(client, workspace):
    for source in (client, workspace):
        for wrong in ({"instruction": ASKS_HEAT}, None, b"Heat it"):
            with pytest.raises(GlowError, match=f"must be text, not {type(wrong).__name__}"):
                source.recall(wrong)
        with pytest.raises(GlowError, match="list of texts, not str"):
            source.recall_batch(ASKS_HEAT)
        for option in ("k", "budget"):
            with pytest.raises(GlowError, match=rf"\b{option}\b"):
                source.recall(ASKS_HEAT, **{option: "two"})


def test_a_budget_reaches_the_server_and_its_cache_of_answers(client):
    both = f"{ASKS_HEAT}; {ASKS_REFUND}"
    assert [len(client.recall(both, k=3, budget=budget).priors) for budget in (None, 15, 1)] == [2, 1, 0]
    with pytest.raises(GlowError, match="budget"):
        client.recall(both, budget=0)


def test_a_pinned_version_is_served_or_not_found(client):
    assert client.recall(ASKS_HEAT, version=0).version == 0
    with pytest.raises(NotFound):
        client.recall(ASKS_HEAT, version=9)


def test_feedback_on_one_episodes_recalls_counts_once(client, workspace):
    first, second = (client.recall(ASKS_HEAT, episode="one").recall_id for _ in range(2))
    assert client.feedback(first, score=0.5) and client.feedback(second, success=True)
    assert [row[:4] for row in workspace._parts.traffic.feedback() if row[0] == first] == [
        (first, HEAT.family, None, 0.5)
    ]


def test_a_wrong_token_is_noticed(url, caplog):
    with pytest.raises(GlowError, match="401"):
        Client(url, "wrong", timeout=60).recall(ASKS_HEAT)
    reader = Client(url, "reads", timeout=60)
    assert not reader.feedback(reader.recall(ASKS_HEAT).recall_id, success=True)
    assert caplog.records[-1].levelname == "ERROR" and "write token" in caplog.text


@pytest.mark.parametrize("failure", [500, 503, 429, b"<html>", (502, b"<html>"), {"other": 1}])
def test_a_failing_server_gives_the_last_base_prior_seen(client, failure):
    seen = client.recall(ASKS_HEAT).model_dump() | {"base": "Look first."}
    with Endpoint() as endpoint, Client(endpoint.url, "any", timeout=60) as flaky:
        endpoint.embed = {"answers": [seen]}
        assert not flaky.recall(ASKS_HEAT).offline
        endpoint.embed = failure
        answer = flaky.recall(ASKS_HEAT)
        assert (answer.offline, answer.family, answer.context) == (True, None, "<skills>\nLook first.\n</skills>")
        assert not flaky.feedback(seen["recall_id"], success=True)
        assert not flaky.submit([Run(instruction="Go")])


@pytest.mark.parametrize("hangs", [False, True])
def test_an_agent_carries_on_without_a_server(hangs, caplog):
    async def work(url):
        async with AsyncClient(url, timeout=0.05) as client, client.episode(ASKS_HEAT) as episode:
            episode.record("cold", success=False)
        return episode

    with nobody(hangs) as url:
        episode = asyncio.run(work(url))
        assert Client(url, timeout=0.05).recall(ASKS_HEAT).offline
    assert episode.recall.offline and not episode.submitted and len(episode.runs) == 1
    assert episode.recall.context == "" and "serves no family prior" in caplog.text


def test_an_episode_keeps_its_prior_rewrites_its_skill_and_submits_even_after_a_crash(client, workspace):
    with pytest.raises(ZeroDivisionError), client.episode(ASKS_HEAT) as episode:
        episode.record("raw", success=False, feedback="It is still cold.")
        assert HEAT.text in episode.context and "raw" in episode.context and "still cold" in episode.context
        episode.record("burnt", score=0.5, feedback="It is too hot.")
        assert HEAT.text in episode.context and "too hot" in episode.context and "still cold" not in episode.context
        raise ZeroDivisionError
    assert episode.submitted and workspace._parts.runs.all()[-2:] == episode.runs
    assert workspace._parts.traffic.feedback()[-1][:4] == (episode.recall.recall_id, HEAT.family, False, 0.5)


def test_half_an_emoji_does_not_end_an_episode(client, workspace):
    with client.episode("Heat the egg \ud83d") as episode:
        episode.record("\ud83d", steps=[{"action": "look", "observation": "\ud83d"}], score=0, feedback="no \ud83d")
    assert episode.submitted and workspace._parts.runs.all()[-1].instruction == "Heat the egg ?"


def test_a_model_writes_the_local_skill_and_may_fail(client, monkeypatch):
    with Endpoint('{"points": ["Use the microwave."]}', 401) as endpoint:
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
        with client.episode(ASKS_HEAT, model="writer") as episode:
            episode.record("raw", success=False)
            assert "Use the microwave." in episode.context
            episode.record("frozen", success=False)
            assert "frozen" in episode.context


def test_the_client_loads_no_heavy_library():
    script = "import sys\nfrom glow import Client\nprint(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "glow.client.calls" in loaded
    assert not {"numpy", "fastapi", "openai", "sqlite3", "pydantic_settings"} & set(loaded)


def test_collect_takes_everything_once_and_a_dead_replica_costs_only_itself(glow, client, url, workspace, monkeypatch):
    assert client.submit(Run(instruction=f"Count to {number}") for number in range(150))
    assert client.feedback(client.recall(ASKS_REFUND).recall_id, success=True)
    refused = glow("collect", url)
    assert refused.code == 1 and "401" in refused.err
    monkeypatch.setenv("GLOW_SERVER__WRITE_TOKEN", "writes")
    with nobody() as dead:
        first = glow("collect", dead, url, "--json").data
    assert [missed["url"] for missed in first["skipped"]] == [dead]
    assert first["runs"] >= 150 and Parts().runs.all() == workspace._parts.runs.all()
    assert first["feedback"] and Parts().traffic.feedback() == workspace._parts.traffic.feedback()
    assert glow("collect", url, "--json").data == {"feedback": 0, "runs": 0, "skipped": [], "decision": None}

    with workspace._parts.private_store.transaction() as connection:  # As if the replica were replaced.
        connection.execute("DELETE FROM runs")
    assert client.submit([Run(instruction="Start again")])
    assert glow("collect", url, "--json").data["runs"] == 1
