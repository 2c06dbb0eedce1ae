"""`glow doctor` on what a workspace stores."""

import json
import shutil
from pathlib import Path

import pytest
from drafting import draft_of
from endpoint import Endpoint
from serving import HEAT, REFUND, commit

from glow.parts import Parts
from glow.records import Library, Run


@pytest.fixture(autouse=True)
def _quick_embedder(glow, monkeypatch):
    with Endpoint() as endpoint:
        monkeypatch.setenv("GLOW_EMBEDDER__BASE_URL", endpoint.url)
        yield


def checks(glow):
    return [tuple(check.values()) for check in json.loads(glow("doctor", "--json").out)["checks"]]


def first(pattern):
    return min(Path("library").glob(pattern))


def test_after_init_nothing_is_wrong_and_the_next_command_is_inits(glow):
    suggested = glow("init").out.splitlines()[-1]
    before, result = sorted(Path().iterdir()), glow("doctor")
    assert (result.code, result.out.splitlines()[-2:]) == (0, ["Nothing is wrong.", suggested])
    assert sorted(Path().iterdir()) == before


def test_every_fault_is_named_once_with_its_way_out_even_where_it_is_not_live(glow, tmp_path):
    for priors in ([HEAT], [HEAT, REFUND], [HEAT, REFUND], []):
        commit(tmp_path, *priors)
    first("priors/*/refund/SKILL.md").write_text("Edited.")
    first("versions/*").unlink()
    decision = max(Path("library/decisions").iterdir())
    decision.write_text(decision.read_text().replace("unverified", "accepted"))
    for name in ("pins.json", "trial.json", ".gitattributes"):
        Path("library", name).write_text("<<<<<<<")
    Parts().private_store.shelf("state").put("draft", b"{")
    failed = [detail for _, status, detail in checks(glow) if status == "failed"]
    expected = {
        "refund is damaged": "restore it from git",
        "is missing from": "restore it from git",
        f"{decision.name} is damaged": "restore it from git",
        "pins.json is damaged": "restore it from git",
        "trial.json is damaged": "delete it",
        "line ends": "* -text",
        "draft is damaged": "glow consolidate",
    }
    assert len(failed) == len(expected) and glow("doctor").code == 1
    for fault, way_out in expected.items():
        assert [way_out in detail for detail in failed if fault in detail] == [True]
    Path("library/pins.json").unlink()
    assert glow("consolidate").code == 0 and ("draft", "ok", "It has 0 families.") in checks(glow)


def test_damage_deep_in_the_private_store_is_found_and_its_way_out_works(glow, tmp_path):
    parts = Parts()
    parts.runs.add(Run(instruction=f"Task {n} " + "word " * 100) for n in range(100))
    parts.private_store.save_draft(draft_of(Library(), parent=""))
    parts.private_store.compact()
    assert ("runs", "ok", "The private store is whole, with 100 runs.") in checks(glow)
    path = Path(".glow/evidence.sqlite")
    path.write_bytes(path.read_bytes()[:-8192] + bytes(8192))
    assert "move its folder away" in glow("doctor").err
    Path(".glow").rename("damaged")
    assert glow("doctor").code == 0


def test_a_damaged_or_deleted_index_is_built_and_one_that_cannot_be_kept_is_named(glow, tmp_path):
    def index():
        return next(" ".join(check[1:]) for check in checks(glow) if check[0] == "index")

    commit(tmp_path, HEAT)
    assert "has been built" in index() and index().startswith("ok Whole")
    next(Path("indexes").glob("*.npz")).write_bytes(b"PK")
    assert "has been built" in index() and index().startswith("ok Whole")
    shutil.rmtree("indexes")
    Path("indexes").touch()
    assert index().startswith("failed Cannot write to")


def test_the_verifier_is_not_called_ok_after_the_agent_crashed(glow):
    Path("tasks.jsonl").write_text('{"instruction": "Say hi.", "expected": "hi"}')
    *_, agent, verifier = json.loads(glow("doctor", "tasks.jsonl", "--agent", "false", "--json").out)["checks"]
    assert (agent["status"], verifier["status"]) == ("failed", "skipped") and "Not tried" in verifier["detail"]
    assert "found an empty answer a fail" in glow("doctor", "tasks.jsonl").out
    assert f"It answered '{'x' * 60}...'" in glow("doctor", "tasks.jsonl", "--agent", f"echo {'x' * 61}").out
