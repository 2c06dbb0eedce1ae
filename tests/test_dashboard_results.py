"""The dashboard on a library that gates and evaluations have measured. The agent is simulated."""

import pytest
from browsing import follow, settle, visit
from playwright.sync_api import expect
from serving import ASKS_HEAT, ASKS_REFUND, HEAT, REFUND, TOKENS, commit, serving
from simulated import KINDS, kind_of, steps, tasks

from glow import Workspace
from glow.figures import percent, points

HOLDOUT = tasks(10, start=60)
MARKUP = "<img src=x><u>" + "wide" * 30


def simulated(task, context):
    """A task's prior makes it pass, but for one hold-out task, which passes only without."""
    instruction = task["instruction"]
    passed = (KINDS[kind_of(instruction)][1][-1] in context) != (instruction == HOLDOUT[1]["instruction"])
    usage = {"input_tokens": 200 + len(context) // 4, "output_tokens": 40 if passed else 400}
    taken = steps(instruction, None if passed else ["guess"] * 3)
    return {"answer": "done" if passed else MARKUP, "steps": taken, "usage": usage}


def measure(home):
    """Version 1 knows one kind of task, and version 2 all three. Each is gated, and then evaluated."""
    workspace = Workspace(home)
    for kinds, gate in ((["refund"], tasks(8, 20, ["refund"])), (KINDS, tasks(6, 30))):
        solved = (task["instruction"] for task in tasks(4, kinds=kinds))
        workspace.ingest(
            [{"instruction": it, "steps": steps(it), "success": True, "family": kind_of(it)} for it in solved]
        )
        workspace.consolidate()
        assert workspace.gate(gate, simulated).verdict == "accepted"
        workspace.evaluate(HOLDOUT, simulated)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    measure(home := tmp_path_factory.mktemp("measured"))
    with serving(home, **TOKENS) as server:
        yield server


def unlocked(page, server, token):
    page.goto(server.url)
    page.fill("#token", token)
    page.keyboard.press("Enter")
    settle(page)
    return page


def test_the_overview_says_whether_it_helps_and_what_to_do_next(page, server):
    unlocked(page, server, "reads")
    expect(page.locator("#verdict .lead")).to_contain_text(["Version 2 helps.", "Version 2 passed the gate."])
    expect(page.locator("#verdict")).to_contain_text("solved 97% of 30 hold-out tasks, and 3% with no skills")
    expect(page.locator("#verdict")).not_to_contain_text("the live library")
    expect(page.locator("#advice li")).to_contain_text(["Read the 1 task that it broke", "No agent has asked"])


def test_the_overview_shows_live_success_and_suspects_a_prior_far_below_its_past(page, tmp_path):
    past = {"success_rate": 0.625, "scored_runs": 8}
    commit(tmp_path, HEAT.model_copy(update=past), REFUND.model_copy(update=past))
    with serving(tmp_path) as server:
        for instruction, passed in ((ASKS_HEAT, 1), (ASKS_REFUND, 9)):
            for turn in range(16):
                report = {"recall_id": server.recall(instruction)["recall_id"], "success": turn < passed}
                server.http.post("/v1/feedback", json=report)
        visit(page, server.url)
        expect(page.locator("#verdict .figures")).to_contain_text("31%live success, in 32 recent outcomes")
        suspicion, unmeasured = (page.locator("#advice li").nth(at) for at in (0, 1))
        expect(suspicion).to_contain_text("A prior may be failing")
        expect(suspicion).to_contain_text("heat: 6% [1%, 28%] of 16 live outcomes, against 62% in its past runs.")
        expect(unmeasured).to_contain_text("If none was made")
        visit(page, server.url, "try", instruction=ASKS_HEAT)
        expect(page.locator("#answer")).to_contain_text("not followed step by step, so it gives no next step")


def test_figures_are_rounded_as_the_commands_round_them(page, server):
    shares = [passed / runs for runs in (8, 16, 40, 80, 200, 2000) for passed in range(runs + 1)]
    written = unlocked(page, server, "reads").evaluate(
        """(shares) => import("./static/words.js").then(({ percent, points }) =>
            shares.map((share) => [percent(share), points({ lift: share - 0.5, ci: [share - 1, share] })]))""",
        shares,
    )
    assert written == [[percent(share), points(share - 0.5, (share - 1, share))] for share in shares]


def test_a_saving_that_keeps_success_counts_as_help_and_harm_calls_for_a_rollback(page, server):
    def shown(**changes):
        page.route("**/v1/results?*", lambda route: route.fulfill(json=[latest | changes]))
        page.click("#refresh")
        return page.locator("#overview")

    latest = server.http.get("/v1/results", headers={"Authorization": "Bearer reads"}).json()[0]
    saving = {"by": "steps", "share": 0.3, "ci": [0.2, 0.4], "non_inferior": True}
    unlocked(page, server, "reads")
    expect(shown(ci=[-0.1, 0.1], saving=saving | {"non_inferior": False})).to_contain_text("Not clear yet")
    expect(shown(ci=[-0.1, 0.1], saving=saving)).to_contain_text("Version 2 helps")
    expect(shown(ci=[-0.3, -0.1])).to_contain_text("glow rollback 1")


def test_lift_and_cost_are_plotted_over_the_versions(page, server):
    def heights(marks):
        return [mark.bounding_box()["y"] for mark in page.locator(marks).all()]

    unlocked(page, server, "reads")
    (second, first), (zero,) = heights("#lifts .evaluation rect"), heights("#lifts .zero")
    assert second < first < zero and len(heights("#lifts .gate rect")) == 2
    second, first = heights("#costs .evaluation rect:not(.hollow)")
    assert first < second  # Fewer tasks fail, and a failure takes more tokens.
    page.select_option("#cost", "steps")
    page.reload()
    page.get_by_text("The figures").click()
    expect(page.locator("#trend tbody tr").nth(1)).to_contain_text("2.03, from 2.97")


def test_runs_open_only_to_the_write_token_side_by_side_and_at_an_address(page, server):
    unlocked(page, server, "reads")
    follow(page, "Read the 1 task")
    expect(page.locator("#changed")).to_contain_text("29 fixed, 1 broken")
    assert HOLDOUT[1]["id"] not in page.content()
    page.get_by_label("Only the write token").fill("writes")
    page.keyboard.press("Enter")
    before, after = (page.locator(".task[open] .runs > div").nth(side) for side in (0, 1))
    expect(page.locator(".task[open] summary")).to_have_text(f"Broken {HOLDOUT[1]['id']}")
    expect(before).to_contain_text("With no skillsPassed2 stepsdrain_traffic")
    expect(after).to_contain_text(MARKUP)
    assert before.bounding_box()["y"] == after.bounding_box()["y"] and page.locator("main img").count() == 0
    page.locator("#task-3").press("Enter")
    page.reload()
    expect(page.locator(".task[open] summary")).to_have_id("task-3")
    expect(page.locator("#task-3")).to_be_focused()


@pytest.mark.parametrize("width", [320, 360, 844])
def test_a_verdict_opens_its_tasks_and_results_fit_the_screen(page, server, width):
    page.set_viewport_size({"width": width, "height": 700})
    unlocked(page, server, "writes")
    for name in ("Overview", "History", "12 fixed, 0 broken"):
        follow(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    expect(page.locator(".task[open] h3")).to_contain_text(["With version 1Failed", "With the draftPassed"])
