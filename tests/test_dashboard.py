"""The dashboard in a browser, on one library that does not change: what it shows, its addresses, keys and layouts."""

import guided
import pytest
from browsing import ask, follow, settle, visit
from drafting import draft_of
from playwright.sync_api import expect
from serving import ASKS_NOTHING, HEAT, commit, prior, serving

from glow import Decision, Prior
from glow.parts import Parts
from glow.records import Library
from glow.records.priors import Attachment

MARKUP = "<img src=x onerror=alert(1)><u>" + "wide" * 30
LONG_NAME = "rotate-the-signing-keys-of-the-staging-cluster"
REFUND = guided.REFUND
BAKE = HEAT.model_copy(
    update={"text": "1. `take <food>`\n2. `bake`", "success_rate": 0.4, "scored_runs": 10, "nearby_failures": 5}
    | {"model_judged": True}
)
PDF = Prior(family="pdf", name="pdf", when="Merging PDF files.", text="Use qpdf.", imported=True)
OTHERS = [
    REFUND,
    prior("odd", f"{MARKUP} \u202e", MARKUP),
    prior(LONG_NAME, "1. `rotate`", "Rotate the signing keys of staging"),
    prior("tabs", "Indent with tabs.", "Use tabs").model_copy(update={"project": MARKUP, "standing": True}),
    prior("make", "Run make.", "Build the firmware").model_copy(update={"project": "firmware"}),
]
VIEWS = {
    "overview": {},
    "try": {"instruction": guided.ASKS_REFUND},
    "library": {"family": "odd"},
    "compare": {"old": 1, "new": 2},
    "history": {},
    "use": {},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Version 3 changes only an imported skill's description and script. There is a draft, and Health is filled."""
    home = tmp_path_factory.mktemp("dashboard")
    commit(home, HEAT)
    commit(home, BAKE, PDF, *OTHERS)
    pdf = PDF.model_copy(update={"when": "Splitting PDF files.", "files": {"run.sh": Attachment(content=b"qpdf")}})
    commit(home, BAKE, pdf, *OTHERS)
    parts = Parts(home)
    for lift, ci in ((0.25, (0.1, 0.4)), (-0.2, (-0.3, -0.1))):
        parts.store.record(Decision(verdict="rejected", reason=MARKUP, lift=lift, ci=ci))
    parts.store.record(Decision(verdict="purge", reason="Two runs were forgotten."))
    parts.private_store.save_draft(draft_of(Library(priors=[HEAT, pdf, *OTHERS]), parts.store.head(), parts))
    with serving(home) as server:
        for text in [guided.ASKS_REFUND, "Rotate the signing keys of staging", *[f"{ASKS_NOTHING} <u>"] * 12, "Sing"]:
            server.http.post("/v1/feedback", json={"recall_id": server.recall(text)["recall_id"], "success": True})
        yield server


@pytest.fixture
def at(page, server):
    return lambda view="", **values: visit(page, server.url, view, **values)


def test_an_instruction_shows_what_is_served_and_why_without_counting_as_usage(at, server):
    page, before = at("try"), server.http.get("/v1/usage").json()
    ask(page, guided.ASKS_REFUND)
    expect(page.locator("#answer")).to_contain_text("refund fits best")
    expect(page.locator(".values > *")).to_have_text(["<id>", "77"])
    ask(page, ASKS_NOTHING)
    expect(page.locator("#answer")).to_contain_text("Served no prior")
    assert server.http.get("/v1/usage").json() == before


def test_a_run_is_played_step_by_step_and_its_address_holds_the_steps(at):
    page = at("try", instruction=guided.ASKS_REFUND)
    expect(page.locator(".next")).to_have_text(f"Next: {guided.FIND}")
    page.fill("#observation", "found")
    page.keyboard.press("Enter")
    expect(page.locator(".next")).to_contain_text("Next: refund(")
    expect(page.locator("#observation")).to_be_focused()
    page.reload()
    expect(page.locator(".next")).to_contain_text("Next: refund(")
    follow(page, "Take back the last step")
    expect(page.locator(".next")).to_have_text(f"Next: {guided.FIND}")


def test_a_project_shows_its_priors_and_an_instruction_is_tried_in_it(at):
    page = at()
    expect(page.locator("#projects tbody tr").first.locator("td")).to_have_text([MARKUP, "0", "1", "0"])
    follow(page, MARKUP)
    expect(page.locator("#families")).to_contain_text(f"{MARKUP} · with every request")
    expect(page.locator("#families")).not_to_contain_text("firmware")
    follow(page, "Recall")
    ask(page, ASKS_NOTHING)
    expect(page.locator(".context")).to_contain_text("Indent with tabs.")
    page.select_option("#project", "")
    expect(page.locator("#answer")).to_contain_text("Served no prior")


def test_the_chosen_family_outlasts_a_refresh_another_version_and_the_back_button(at):
    page = at("try", instruction=guided.ASKS_REFUND)
    follow(page, "refund")
    follow(page, "heat")
    for act in (lambda: page.click("#refresh"), lambda: page.select_option("#version", index=2), page.reload):
        act()
        settle(page)
        expect(page.locator("#prior h3")).to_have_text("heat")
    expect(page.locator("#prior pre")).to_contain_text("microwave")
    expect(page.locator("#serving")).to_contain_text("Agents get version 3")
    for _ in range(3):
        page.go_back()
    expect(page.locator("#instruction")).to_have_value(guided.ASKS_REFUND)


def test_a_label_on_the_map_opens_its_family_and_follows_the_filter(at):
    page = at("library")
    for name in ("heat", "refund"):
        page.locator("#map text").get_by_text(name, exact=True).click()
        expect(page.locator("#prior h3")).to_have_text(name)
    page.fill("#filter", "merg")
    expect(page.locator("#map text")).to_have_count(0)
    page.fill("#filter", "splitting")
    expect(page.locator("#map text")).to_have_text(["pdf"])
    expect(page.locator("#map circle:not(.dim)")).to_have_count(1)


def test_the_keyboard_goes_from_a_family_to_its_prior_and_back_and_never_loses_its_place(at):
    page = at()
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("link", name="Families").press("Enter")
    expect(page.locator("#library h2")).to_be_focused()
    page.focus("#filter")
    page.keyboard.type("refu")
    settle(page)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    for target in (page.locator("#prior h3"), page.locator("#families .chosen a")):
        expect(target).to_have_text("refund")
        expect(target).to_be_focused()
        expect(target).to_be_in_viewport()
        if target.evaluate("(node) => node.localName") == "h3":
            page.get_by_role("button", name="Back to the list").press("Enter")
    page.evaluate("document.querySelector('#refresh').click()")  # As a new version would: it moves no focus itself.
    settle(page)
    expect(page.locator("#families .chosen a")).to_be_focused()


def test_changes_show_a_new_description_and_script_as_well_as_a_new_text(at):
    expect(at("library", family="heat").locator("#diffs details[open] ins").first).to_have_text("+2. `bake`")
    added = at("library", family="pdf").locator("#diffs details[open] ins")
    expect(added).to_contain_text(["description: Splitting PDF files.", "File run.sh"])


def test_any_two_versions_or_the_draft_are_compared(at):
    page = at("compare")
    expect(page.locator("#difference summary")).to_have_text(["pdf changed"])
    page.select_option("#old", index=2)
    expect(page.locator("#difference")).to_contain_text("From version 1 to version 3: 6 added, 1 changed.")
    follow(page, "Overview")
    follow(page, "Compare it with the live version")
    expect(page.locator("#difference")).to_contain_text("From version 3 to the draft: 1 changed.")
    expect(page.locator("#difference ins")).to_have_text(["+2. `heat <food> with microwave`"])


def test_each_line_opens_on_the_decision_that_brought_it(at):
    page = at("library", family="heat")
    lines = page.locator("#why summary")
    expect(lines).to_have_text(["v11. `take <food>`", "v22. `bake`", "v2`heat <food> with microwave`"])
    lines.nth(1).click()
    expect(page.locator("#why details[open]")).to_contain_text("Version 2, unverified")


def test_lifts_are_plotted_on_their_side_of_zero(at):
    page = at("history")
    expect(page.locator("#decisions")).to_contain_text("+25.0 [+10.0, +40.0]")
    expect(page.locator("#decisions")).to_contain_text("Purge. Two runs were forgotten.")
    loss, zero, gain = (
        page.locator(f"#decisions {mark}").first.bounding_box()["x"]
        for mark in (".loss circle", ".zero", ".gain circle")
    )
    assert loss < zero < gain


def test_past_runs_and_live_success_have_different_names_and_are_explained(at):
    page = at("library", family="heat")
    expect(page.locator("#prior")).to_contain_text("past runs passed: 40% to 80% of 10 runs (model-judged)")
    expect(page.locator("#families [data-family=pdf] td").last).to_have_text("unknown")
    expect(page.locator("#size")).to_contain_text('"Past runs passed" is of the runs that a family was learned from')
    follow(page, "Health")
    expect(page.locator("#usage")).to_contain_text('"Recent success" is the mean of the latest 100 outcomes')


def test_an_instruction_that_was_often_asked_in_vain_comes_first_and_can_be_tried(at):
    page = at("use")
    expect(page.locator("#usage table").last.locator("td")).to_contain_text([ASKS_NOTHING, "12", "Sing", "1"])
    follow(page, ASKS_NOTHING)
    expect(page.locator("#answer")).to_contain_text("Served no prior")


@pytest.mark.parametrize(
    ("view", "values", "text"),
    [
        ("constructor", {}, "Is it helping?"),
        ("library", {"family": "0123456789ab"}, "Version 3 does not have the family"),
        ("library", {"version": 9}, "There is no version 9"),
        ("compare", {"new": "trial-0"}, "That trial has ended"),
        ("try", {"instruction": "a", "steps": "[{"}, "steps"),
        ("tasks", {"result": "gone"}, "does not keep that result"),
    ],
)
def test_an_address_that_leads_nowhere_says_so(at, view, values, text):
    expect(at(view, **values).locator("section:visible")).to_contain_text(text)


def test_users_text_stays_text(at):
    page = at("try", instruction=MARKUP)
    for view in ("Overview", "History", "Health", "Families"):
        follow(page, view)
    follow(page, "odd")
    page.evaluate("location.hash = '#compare?new=2'")
    for part in ("#answer", "#prior", "#diffs", "#why", "#decisions", "#difference", "#projects"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#prior pre")).to_contain_text("\\u202e")
    assert page.locator("main img, main u").count() == 0


@pytest.mark.parametrize("width", [320, 360, 844, 960])
def test_every_view_fits_and_no_name_is_squeezed(at, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    for view, values in VIEWS.items():
        at(view, **values)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        names = page.locator("section:visible tbody td:first-child").evaluate_all(
            "(all) => all.map((td) => td.offsetWidth)"
        )
        assert min(names, default=width) >= 180, view
        if view == "library":
            heights = page.locator("#map text").evaluate_all(
                "(all) => all.map((each) => each.getBoundingClientRect().height)"
            )
            assert heights and min(heights) >= 12
    expect(page.locator("#usage")).to_contain_text(LONG_NAME)


def test_dark_mode_follows_the_system(at):
    page = at()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("h1")).to_have_css("color", "rgb(255, 255, 255)")


def test_the_docs_load_nothing_from_outside_and_send_a_request(page, server):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{server.url}/docs")
    paths = server.http.get("/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    route = page.locator(".route", has=page.get_by_text("GET /v1/priors/{family}", exact=True))
    route.locator("summary").first.click()
    route.get_by_text("Prior", exact=True).click()
    expect(route).to_contain_text("members a list of Member")
    route.locator("input").first.fill("pdf")
    page.keyboard.press("Enter")
    expect(route.locator("pre")).to_contain_text("Use qpdf.")
    assert all(url.startswith(server.url) for url in urls)
