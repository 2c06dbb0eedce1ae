"""`glow why`, and a change as text for a pull request."""

import shutil

import pytest
from drafting import draft_of
from markdown_it import MarkdownIt
from serving import HEAT, REFUND, commit
from simulated import AGENT, advised, kind, make_draft, tasks, write

from glow.editing import edited
from glow.parts import Parts
from glow.records import Decision, Edit, Library, Revision, Scored

OPEN = Edit(action="add", part="step", new="`open microwave`", after="`take <food>`", diagnosis="The door was shut.")
KICK = OPEN.model_copy(update={"new": "`kick microwave`"})
GRAB = Edit(action="change", part="step", old="`take <food>`", new="`grab <food>`", diagnosis="Taking failed.")
MEASURED = {"lift": 0.25, "ci": (0.1, 0.4), "tasks": 12, "runs": 24, "gate_uses": 1}


def tried(edit, outcome="kept"):
    return Revision(family=HEAT.family, edit=edit, outcome=outcome, evidence="From 1 of 4 to 4 of 4", writer="mined")


def decide(home, verdict, prior, *revisions, **facts):
    store, library = Parts(home).store, Library(priors=[prior, REFUND])
    facts = MEASURED | {"parent": store.head(), "changes": library.changes_from(store.live().library)} | facts
    made = Decision(verdict=verdict, reason="The gate said so.", revisions=list(revisions), **facts)
    return store.commit(library, made) if verdict == "accepted" else store.record(made)


def hone(home):
    commit(home, HEAT, REFUND)
    rounds = [Scored(family=HEAT.family, round=n, text="", score=score) for n, score in enumerate((0.25, 1))]
    decide(home, "accepted", edited(HEAT, [OPEN]), tried(KICK, "hurt"), tried(OPEN), rounds=rounds)
    for _ in range(2):
        decide(home, "rejected", edited(HEAT, [OPEN, GRAB]), tried(GRAB), lift=-0.2, ci=(-0.3, -0.1))


@pytest.fixture
def why(glow, tmp_path):
    hone(tmp_path)
    return lambda name="heat": glow("why", name, "--json").data


def versions(lines):
    return [line["version"] for line in lines]


def test_each_line_has_its_decision_and_its_rivals_in_a_clone_too(glow, why):
    shutil.rmtree(".glow", ignore_errors=True)
    found = why()
    take, opened, _ = found["lines"]
    assert versions(found["lines"]) == [1, 2, 1] and found == why(HEAT.family)
    assert opened["diagnosis"] == OPEN.diagnosis and "4 of 4" in opened["training"]
    assert [(each["edit"], each["outcome"]) for each in opened["lost"]] == [(str(KICK), "hurt")]
    assert [(each["edit"], each["outcome"]) for each in take["lost"]] == [(str(GRAB), "rejected")]
    assert [each["verdict"] for each in found["decisions"]] == ["accepted", "unverified"]
    text = glow("why", "heat").out
    assert all(part in text for part in ("v2 | 2. `open", "+25.0 [+10.0, +40.0]", "-20.0", "25%, 100%", "Next:"))
    assert not why("refund")["others"]
    assert f"Edit that lost (hurt): {KICK}" in glow("log").out


def test_a_rollback_takes_its_lines_out_of_the_story(glow, why, tmp_path):
    glow("rollback", 1)
    decide(tmp_path, "accepted", edited(HEAT, [GRAB]), tried(GRAB), rule="trial", gate_uses=0)
    found = why()
    assert versions(found["lines"]) == [3, 1] and not found["removed"]
    assert (found["lines"][0]["replaces"], found["lines"][0]["lost"]) == (GRAB.old, [])
    assert "live trial: +25.0" in found["decisions"][0]["evidence"]
    titles = [each["title"] for each in found["others"]]
    assert titles[0] == "A rollback from version 2 changed it" and "version 3 is not built on that" in titles[-1]


def test_a_merged_branch_s_version_is_no_ancestor(why, tmp_path):
    shutil.copytree("library", "branch/library")
    commit(tmp_path / "branch", edited(HEAT, [KICK]))
    commit(tmp_path, edited(HEAT, [OPEN, GRAB]))
    shutil.copytree("branch/library", "library", dirs_exist_ok=True, ignore=shutil.ignore_patterns("HEAD"))
    assert versions(why()["lines"]) == [4, 2, 1]
    assert why()["others"][0]["version"] == 3


def test_removed_lines_and_families_are_explained(why, tmp_path):
    drop = Edit(action="remove", part="step", old=GRAB.old, diagnosis="It is already held.")
    decide(tmp_path, "accepted", edited(HEAT, [OPEN, drop]), tried(drop))
    assert [(each["text"], each["version"], each["diagnosis"]) for each in why()["removed"]] == [
        (drop.old, 3, drop.diagnosis)
    ]
    commit(tmp_path, REFUND)
    assert not why()["lines"] and versions(why()["removed"]) == [4, 4, 3]


def test_an_empty_workspace_has_a_base_and_nothing_else(glow):
    assert versions(glow("why", "base", "--json").data["lines"]) == [0]
    assert "no family `heat`" in glow("why", "heat").err
    assert "No text differs" in glow("diff", "--markdown").out


def test_screening_s_losers_and_a_purge_are_told(glow, agent):
    make_draft(glow)
    agent.passes = lambda attempt: advised(attempt) != (kind(attempt) == "recipe")
    glow("gate", write("gate.jsonl", tasks(4, start=20)), "--train", write("train.jsonl", tasks(4)), *AGENT)
    assert "Screening chose a mined text (100%) over no prior (0%)." in glow("why", "refund").out
    member = Parts().store.live().library.priors[0]
    assert glow("forget", member.members[0].task_id, "--purge", "--json").data["versions"] == [1]
    found = glow("why", member.family, "--json").data
    assert set(versions(found["lines"])) == {1} and "so it is unverified" in found["decisions"][0]["evidence"]


def test_markdown_gives_the_evidence_of_the_versions_between(glow, why):
    text = glow("diff", 1, 2, "--markdown").out
    assert all(part in text for part in ("**Accepted**", "+25.0", "+2. `open microwave`", "**Hurt**", OPEN.diagnosis))
    assert "Unverified" not in text and "**Unverified.**" in glow("diff", 0, 2, "--markdown").out
    assert "**Not gated.**" in glow("diff", 2, 1, "--markdown", "--json").data["markdown"]


def test_markdown_keeps_users_text_as_text(glow, why):
    odd = "@team <img src=x> | a ``` b `"
    edit = Edit(action="add", part="step", new=odd, diagnosis=f"{odd}\n\n# {odd}")
    library = Library(priors=[HEAT.model_copy(update={"text": f"````\n{odd}\n```"})])
    Parts().private_store.save_draft(draft_of(library, parent=Parts().store.head(), revisions=[tried(edit)]))
    text = glow("diff", "--markdown").out
    tokens = [each for token in MarkdownIt().parse(text) for each in token.children or [token]]
    assert {token.type for token in tokens if "@team" in token.content} == {"fence", "code_inline"}
    assert "Not gated yet" in text


def test_show_says_when_success_is_unknown_or_model_judged(glow, tmp_path):
    commit(tmp_path, HEAT, REFUND.model_copy(update={"success_rate": 0.5, "model_judged": True}))
    assert "Success: unknown." in glow("show", "heat").out
    assert "Success: at most 50% (model-judged)." in glow("show").out
