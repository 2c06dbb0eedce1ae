"""Live trials through the commands and real servers. The feedback is simulated."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import guided
import pytest
from drafting import draft_of
from fastapi.testclient import TestClient
from mcp import Client as McpClient
from serving import ASKS_HEAT, ASKS_NOTHING, ASKS_REFUND, HEAT, REFUND, commit, prior, serving, until

from glow import Client, Workspace
from glow.parts import Parts
from glow.records import Library, Run, Step
from glow.store.traffic import _KEPT
from glow_server.app import make_app
from glow_server.mcp_tools import _server
from glow_server.served import Catalogue

BAKE = HEAT.model_copy(update={"text": "1. `take <food>`\n2. `bake <food>`"})


def save_draft(*priors):
    parts = Parts()
    parts.private_store.save_draft(draft_of(Library(priors=list(priors)), parent=parts.store.head()))


@pytest.fixture
def home(glow, tmp_path, workspace):
    """Version 1 is live, and the draft changes one of its two priors."""
    shutil.copytree(workspace._parts.indexes, tmp_path / "indexes")
    commit(tmp_path, HEAT, REFUND)
    save_draft(BAKE, REFUND)
    return tmp_path


@contextmanager
def app(home):
    with TestClient(make_app(Workspace(home)), base_url="http://localhost") as http:
        yield http


def ask(http, instruction=ASKS_HEAT, **options):
    return http.post("/v1/recall", json={"instruction": instruction, **options}).raise_for_status().json()


def many(http, count, instruction=ASKS_HEAT):
    return http.post("/v1/recall/batch", json={"instructions": [instruction] * count}).json()["answers"]


def tell(http, answer, success):
    http.post("/v1/feedback", json={"recall_id": answer["recall_id"], "success": success}).raise_for_status()


def drafted(answer):
    return "bake" in answer["context"]


def served(http):
    return http.get("/readyz").json()["trial"]


def test_the_commands_work_in_an_empty_workspace(glow):
    for command in ("status", "stop"):
        assert glow("trial", command, "--json").data["running"] is False
        assert "Next:" in glow("trial", command).out
    assert "no draft" in glow("trial", "start").err
    assert {glow("trial", "start", "--share", share).code for share in (0, 1, 10, "nan")} == {2}


def test_a_running_server_promotes_the_frozen_draft_by_itself(glow, home):
    with app(home) as http:
        assert glow("trial", "start", "--share", 0.5, "--json").data["running"]
        assert "running already" in glow("trial", "start").err
        save_draft(REFUND)
        name = until(lambda: served(http))
        assert Parts().store.live().number == len(Parts().store.hashes()) - 1 == 1
        for answer in many(http, 60):
            assert (answer["version_hash"] == name) == drafted(answer)
            tell(http, answer, drafted(answer))
        until(lambda: not served(http) and http.get("/readyz").json()["version"] == 2)
        assert ask(http, version=name)["verified"] and drafted(ask(http))
    made = glow("log", "--json").data[0]
    assert (made["verdict"], made["rule"], made["changes"]) == ("accepted", "trial", {"changed": ["heat"]})
    assert 0 < made["ci"][0] < made["lift"] == 1 and made["runs"] > 0
    assert Parts().draft().library.priors == [REFUND]


def test_an_episode_keeps_its_arm_through_pins_and_restarts_and_counts_once(glow, home, monkeypatch):
    monkeypatch.setitem(_KEPT, "recalls", 5)
    glow("trial", "start", "--share", 0.5)
    with app(home) as http:
        first = [ask(http, episode=str(n)) for n in range(30)]
    assert {drafted(each) for each in first} == {True, False}
    with app(home) as http:
        for n, answer in enumerate(first):
            for pin in (None, answer["version_hash"], answer["version"]):
                assert ask(http, episode=str(n), version=pin)["recall_id"] == answer["recall_id"]
            tell(http, answer, True)
            tell(http, ask(http, ASKS_REFUND, episode=str(n)), False)
        for options in ({"count": False}, {"count": False, "episode": "x"}, {"version": 1}):
            tell(http, ask(http, **options), False)
        tell(http, ask(http, ASKS_REFUND), False)  # Both arms serve the same.
    status, ours = glow("trial", "status", "--json").data, sum(map(drafted, first))
    assert status["draft"] == {"episodes": ours, "feedback": ours, "score": 1}
    assert status["live"] == {"episodes": 30 - ours, "feedback": 30 - ours, "score": 1}


def test_one_draft_on_trial_again_and_again_spends_at_most_twice_alpha(glow, home):
    while (started := glow("trial", "start")).code == 0:
        glow("trial", "stop")
    levels = [each["level"] for each in glow("log", "--json").data if each["rule"] == "trial"]
    assert levels[-2:] == [0.025, 0.05] and sum(levels) < 0.1
    assert "spent its error budget" in started.err
    save_draft(BAKE)
    assert glow("trial", "start").code == 0


def test_mcp_takes_part(glow, home):
    glow("trial", "start", "--share", 0.5)

    async def episodes():
        async with McpClient(_server(Catalogue(Workspace()))) as client:
            calls = [{"instruction": ASKS_HEAT, "episode": str(n % 25)} for n in range(50)]
            return [(await client.call_tool("recall", call)).structured_content for call in calls]

    answers = asyncio.run(episodes())
    assert answers[:25] == answers[25:] and {drafted(each) for each in answers} == {True, False}


def test_late_failures_block_a_promotion_and_then_stop_the_draft_for_harm(glow, home):
    glow("trial", "start", "--share", 0.5)
    with app(home) as http:
        answers = many(http, 200)
        ours, theirs = ([each for each in answers if drafted(each) == arm] for arm in (True, False))
        for n, answer in enumerate(theirs):
            tell(http, answer, n % 4 > 0)
        for answer in ours[:15]:
            tell(http, answer, True)
        assert "missing more often" in glow("trial", "status").out
        for answer in ours[15:]:
            tell(http, answer, False)
        until(lambda: not served(http))
        assert not any(map(drafted, many(http, 30))) and not drafted(ask(http, version=ours[0]["version_hash"]))
    made = glow("trial", "status", "--json").data["decision"]
    assert (made["verdict"], made["version"]) == ("rejected", 1) and made["lift"] < 0


def test_a_replica_serves_the_trial_and_collect_decides_it(glow, home, tmp_path_factory):
    glow("trial", "start", "--share", 0.5)
    replica = tmp_path_factory.mktemp("replica")
    shutil.copytree(home / "library", replica / "library")
    shutil.copytree(home / "indexes", replica / "indexes")
    with serving(replica, "--workers", "2") as server, Client(server.url, timeout=60) as client:
        answers = client.recall_batch([ASKS_HEAT] * 100)
        assert {each.version for each in answers[64:]} == {1, 2}
        for answer in answers:
            client.feedback(answer.recall_id, success=answer.version == 2)
        assert Parts(replica).live_trials.conclude() is None
        until(lambda: len(Parts(replica).traffic.judged()) == 100)
        made = glow("collect", server.url, "--json").data["decision"]
    assert (made["verdict"], made["runs"], made["version"]) == ("accepted", 100, 2)
    traffic = Parts().traffic
    assert {(asked.instruction, asked.families) for asked, _ in traffic.judged()} == {(ASKS_HEAT, HEAT.family)}
    traffic.forget([ASKS_HEAT])
    assert {asked.instruction for asked, _ in traffic.judged()} == {""}


def test_racers_end_a_trial_once(glow, home):
    glow("trial", "start", "--share", 0.5)
    parts = Parts()
    trial = parts.live_trials.store.trial()
    parts.traffic.add_episodes((trial.name, str(n), trial.started, n % 2) for n in range(60))
    parts.traffic.add_feedback((str(n), "", n % 2, None, trial.started, "", str(n)) for n in range(60))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda each: each.live_trials.conclude(), [Parts() for _ in range(6)]))
    assert [each.verdict for each in parts.store.decisions()] == ["accepted", "unverified"]
    assert len(parts.store.hashes()) == 3 and parts.private_store.draft() is None


def test_a_stop_and_a_moved_version_are_undecided_and_a_retry_says_its_cost(glow, home):
    glow("trial", "start")
    assert glow("trial", "stop", "--json").data["decision"]["verdict"] == "undecided"
    assert "at the 2.5% level" in glow("trial", "start").progress
    glow("rollback", 0)
    made = glow("trial", "status", "--json").data["decision"]
    assert made["verdict"] == "undecided" and "version changed" in made["reason"] and made["level"] == 0.025


def test_a_damaged_trial_leaves_the_live_version_served(glow, home):
    glow("trial", "start", "--share", 0.9)
    file = home / "library/trial.json"
    file.write_text(file.read_text().replace("bake", "burn"))
    with app(home) as http:
        assert {each["version"] for each in many(http, 20)} == {1}
        assert "trial.json is damaged" in http.get("/readyz").json()["problem"]
    assert "delete it" in glow("trial", "status").err


def test_a_trial_ends_when_its_draft_loses_text(glow, home):
    glow("trial", "start")
    trials = Parts().live_trials
    trials.forget(lambda library: library, lambda decision: decision)
    assert trials.store.trial()
    trials.forget(lambda library: library.replace(priors=[REFUND]), lambda decision: decision)
    assert not any("bake" in path.read_text() for path in home.glob("library/**/*.*") if path.is_file())


@pytest.mark.parametrize("in_draft", [True, False])
def test_a_purge_ends_the_trial_says_so_and_reaches_its_decision(glow, in_draft):
    asked = "Polish the zeppelin 'graf-127'"
    secret = prior("zeppelin", "1. `buff(<item>)`", asked)
    Parts().runs.add([Run(id="z", instruction=asked, success=True, steps=[Step(action="buff('graf-127')")])])
    commit(Path(), HEAT, secret)
    save_draft(BAKE, *[secret] * in_draft)
    glow("trial", "start")
    assert "The trial was stopped" in glow("forget", "z", "--purge").err
    status = glow("trial", "status", "--json").data
    assert not status["running"] and status["decision"]["parent"] == Parts().store.head()
    assert not any(b"zeppelin" in path.read_bytes() for path in Path("library").rglob("*") if path.is_file())


def test_a_family_whose_success_falls_is_flagged(glow, home):
    with app(home) as http:
        for instruction, good in ((ASKS_HEAT, 40), (ASKS_REFUND, 60), (ASKS_NOTHING, 40)):
            for n, answer in enumerate(many(http, 60, instruction)):
                tell(http, answer, n < good)
        shown = {each["name"]: each["falling"] for each in http.get("/v1/usage").json()["families"]}
    flags = {"heat": {"older": 1, "recent": 0, "outcomes": 20}, "refund": None}
    assert shown == flags | {None: None}
    assert {each["name"]: each["falling"] for each in glow("families", "--json").data} == flags
    assert "Hone heat: its live success fell from 100% to 0%" in glow("families").out


def test_a_clients_answer_gives_the_next_step_of_its_own_arm(glow, tmp_path):
    commit(tmp_path, guided.HEAT)
    save_draft(guided.HEAT.model_copy(update={"text": BAKE.text}))
    glow("trial", "start", "--share", 0.5)
    with serving(tmp_path) as server, Client(server.url, timeout=60) as client:
        until(lambda: served(server.http))
        taken = [{"action": "take apple", "observation": "Taken."}]
        answers = client.recall_batch([ASKS_HEAT] * 40)
        told = {("bake" in answer.context, answer.after(taken).next) for answer in answers}
        assert told == {(True, "Next: bake apple"), (False, "Next: heat apple with microwave")}
