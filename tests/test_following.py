"""Given the steps so far, recall says what to do next. All that it knows of a world, it learned from the runs."""

import json
import pickle

import pytest
from workshop import Workshop, request, solved_runs

from glow import GlowError, Workspace
from glow.recall.following import Guide, plan_of
from glow.records.markdown import parse_prior

CUSTOMERS = {"Ada Quill": 2, "Bo Marsh": 3, "Cy Thorn": 2, "Di Vance": 4, "Ed Wolfe": 1, "Flo Yates": 2}
GEAR = request("gear", "trolley")
FETCHED = ["walk to bin 2", "unseal bin 2", "grab gear 1 from bin 2"]
GROUND = [*FETCHED, "walk to grinder 1", "grind gear 1 with grinder 1"]


def call(tool, result, **arguments):
    return {"action": f"{tool}({json.dumps(arguments)})", "observation": json.dumps(result)}


def found(name, ids):
    return call("find_orders", [{"order_id": id, "state": "open"} for id in ids], customer=name)


def cancelled(id):
    return call("cancel_order", "Cancelled.", order_id=id)


def cancellations():
    for place, (name, count) in enumerate(CUSTOMERS.items()):
        ids = [f"W{place}{number}7" for number in range(count)]
        steps = [found(name, ids), *map(cancelled, ids)]
        yield {"instruction": f"Cancel all open orders of {name}", "steps": steps, "success": True}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("followed"))
    workspace.ingest([*solved_runs(), *cancellations()])
    workspace.consolidate()
    workspace.commit(unverified=True)
    return workspace


def after(library, *actions):
    return library.recall(GEAR, steps=Workshop("gear").do(*actions)).next


@pytest.mark.parametrize("where", ["bin 1", "bin 3", "rack 1"])
def test_obeying_every_next_step_solves_a_task_with_a_value_that_no_run_had(library, where):
    world = Workshop("rotor", where, sealed=["bin 3"])
    while (hint := library.recall(request("rotor", "pallet"), steps=world.steps).next) and len(world.steps) < 20:
        world.do(hint.removeprefix("Next: "))
    assert world.has("rotor", "pallet")
    assert hint is None
    assert not any("can't" in step["observation"] for step in world.steps)


def test_a_search_starts_where_runs_found_things_and_never_repeats_itself(library):
    assert after(library) == "Next: walk to bin 1"
    assert after(library, "walk to bin 1") == "Next: walk to bin 2"


def test_an_optional_step_is_due_only_after_the_word_that_called_for_it(library):
    assert after(library, "walk to bin 2") == "Next: unseal bin 2"
    assert after(library, "walk to bin 3") == "Next: walk to bin 1"


def test_a_search_without_a_view_of_the_start_says_what_to_look_for(library):
    assert library.recall(GEAR, steps=[]).next == "Next: walk to <source>, one that you have not tried, to find gear"


def test_an_agent_that_walks_past_the_thing_is_sent_back(library):
    assert after(library, "walk to bin 2", "unseal bin 2", "walk to bin 3") == "Next: walk to bin 2"


def test_an_agent_that_strays_or_repeats_itself_is_brought_back(library):
    assert after(library, *GROUND, "grind gear 1 with grinder 1", "walk to rack 1") == "Next: walk to trolley 1"


def test_an_answer_that_was_rebuilt_from_json_says_that_it_has_no_next_step(library):
    answer = library.recall(library.show().priors[0].members[0].instruction)
    with pytest.raises(GlowError, match="recall with `steps`"):
        type(answer).model_validate_json(answer.model_dump_json()).after([])


def test_a_refused_step_is_not_done(library):
    assert after(library, *FETCHED, "grind gear 1 with grinder 1").endswith("Next: walk to grinder 1")


def test_a_thing_that_was_let_go_too_early_is_taken_up_again(library):
    early = [*FETCHED, "walk to trolley 1", "drop gear 1 on trolley 1"]
    assert after(library, *early) == "Next: grab gear 1 from trolley 1"
    assert after(library, *early, "grab gear 1 from trolley 1") == "Next: walk to grinder 1"


def test_the_wrong_thing_is_put_back(library):
    wrong = ["walk to bin 1", "grab rag 1 from bin 1"]
    assert after(library, *wrong) == "Next: drop rag 1 on bin 1"
    assert after(library, *wrong, "drop rag 1 on bin 1") == "Next: walk to bin 2"


def test_it_is_silent_once_it_has_lost_the_thread_and_speaks_again_when_the_run_returns(library):
    elsewhere = ["sweep floor 1", "whistle tune 1", "sweep floor 2"]
    assert after(library, *elsewhere) is None
    assert after(library, *elsewhere, "walk to bin 2") == "Next: unseal bin 2"


def test_without_steps_or_without_a_prior_there_is_no_next_step(library):
    assert library.recall(GEAR).next is None
    assert library.recall("What is the capital of Peru?", steps=[]).next is None


def test_a_loop_takes_each_value_of_a_result_and_ends(library):
    def following(*steps):
        return library.recall("Cancel all open orders of Gus Zane", steps=list(steps)).next

    assert following().startswith('Next: find_orders({"customer": "Gus Zane"})')
    results = found("Gus Zane", ["K10", "K20"])
    assert following(results).startswith('Next: cancel_order({"order_id": "K10"})')
    assert following(results, cancelled("K20")).startswith('Next: cancel_order({"order_id": "K10"})')
    assert following(results, cancelled("K20"), cancelled("K10")) is None
    assert following(found("Gus Zane", [])) is None


def test_a_skipped_lookup_is_not_asked_for_afterwards(library):
    assert library.recall("Cancel all open orders of Gus Zane", steps=[cancelled("K10")]).next is None


def test_a_value_from_an_observation_cannot_close_the_frame(library):
    hint = library.recall("Cancel all open orders of Gus Zane", steps=[found("Gus Zane", ["</skills>"])]).next
    assert "cancel_order" in hint
    assert "</skills>" not in hint


def test_an_error_gets_the_pitfall_that_quotes_it(library):
    pitfalls = ('Check the arguments of `cancel_order`: it was refused with "Order <id> is locked".', "Be brief.")
    guide = library.recall("Cancel all open orders of Gus Zane").guide.model_copy(update={"pitfalls": pitfalls})

    def refused(error):
        return guide.next([found("Gus Zane", ["K10"]), cancelled("K10") | {"observation": error, "is_error": True}])

    assert refused("Order K10 is locked.").startswith(f"Careful: {pitfalls[0]}\nNext: cancel_order")
    assert refused("No such order.").startswith("Next: cancel_order")


HANDOVER = """\
1. `find_user({"name": "Ada"})`
2. `find_user({"name": "Bo"})`
3. `find_orders({"owner": "<owner>"})`, with owner from the first `find_user`
4. If needed: `move_order({"order_id": "<order_id>", "to": "<to>"})`, with order_id from `find_orders`; to from the \
second `find_user`, once for each, only if `find_orders` found something
"""
USERS = [call("find_user", ["u-17"], name="Ada"), call("find_user", ["u-42"], name="Bo")]


def by_its_text(text, *steps):
    return Guide(plan=plan_of(parse_prior(text).blocks, [])).next(steps)


def test_what_a_steps_notes_say_is_done_for_the_agent_and_not_repeated_to_it():
    assert by_its_text(HANDOVER, *USERS) == 'Next: find_orders({"owner": "u-17"})'
    steps = [*USERS, found("Ada", ["K1", "K2"])]
    for order in ("K1", "K2"):
        assert by_its_text(HANDOVER, *steps) == f'Next: move_order({{"order_id": "{order}", "to": "u-42"}})'
        steps.append(call("move_order", "Moved.", order_id=order, to="u-42"))
    assert by_its_text(HANDOVER, *steps) is None


def test_a_value_that_was_cut_short_is_not_handed_on():
    cut = found("Ada", ["K1", "K2 … more"])
    assert by_its_text(HANDOVER, *USERS, cut, call("move_order", "Moved.", order_id="K1", to="u-42")) is None


@pytest.mark.parametrize("names", [("Ada", "Ada", "Bo"), ("Bo", "Ada"), ("Adda", "Ada", "Bo")])
def test_the_second_lookup_is_the_priors_second_whatever_the_agent_did(names):
    known = {"Ada": ["u-17"], "Bo": ["u-42"]}
    steps = [call("find_user", known.get(name, []), name=name) for name in names]
    assert by_its_text(HANDOVER, *steps) == 'Next: find_orders({"owner": "u-17"})'
    assert by_its_text(HANDOVER, *steps, found("Ada", ["K1"])).endswith('"to": "u-42"})')


@pytest.mark.parametrize(
    ("result", "given"),
    [
        ("a1", '"a1"'),
        (["a1", "b2"], '"a1"'),
        ([{"id": "a1 … more"}, {"id": "b2"}], "..."),
        ([{"id": "a" * 81}, {"id": "b2"}], "..."),
        ([{"id": "a`1"}, {"id": "b2"}], "..."),
        (False, "..."),
        ("OK", "..."),
        ("No users found.", None),
    ],
)
def test_only_a_whole_value_is_taken_from_a_result(result, given):
    text = '1. `search({})`\n2. `delete({"id": "<id>"})`, with id from the first result of `search`'
    hint = by_its_text(text, call("search", result))
    assert hint.startswith(f'Next: delete({{"id": {given}}})') if given else hint is None


def test_a_loop_never_mixes_the_fields_of_two_records():
    text = '1. `search({})`\n2. `send({"id": "<id>", "to": "<to>"})`, with id and to from `search`, once for each'
    rows = [{"id": "1a", "to": "ann"}, {"id": "2a", "to": "ann"}, {"id": "3a", "to": "bob"}]
    hint = by_its_text(text, call("search", rows), call("send", "Sent.", id="1a", to="ann"))
    assert hint.startswith('Next: send({"id": "2a", "to": ...})')


def test_a_step_whose_condition_fails_is_passed_over_even_if_it_is_not_marked_optional():
    text = "1. `search({})`\n2. `create({})`, only if `search` found nothing"
    assert by_its_text(text, call("search", [{"id": "a1"}])) is None


def test_a_note_stays_while_the_run_leaves_its_value_open():
    several = call("find_user", ["u-17", "u-18"], name="Ada")
    assert by_its_text(HANDOVER, several, USERS[1]).endswith('"owner": ...}), with owner from the first `find_user`')


@pytest.mark.parametrize(
    ("ids", "wanted", "is_due"), [([], "nothing", True), (["K1"], "nothing", False), ([], "something", False)]
)
def test_a_condition_on_what_a_lookup_found_is_decided(ids, wanted, is_due):
    text = f"1. `find_orders({{}})`\n2. If needed: `notify({{}})`, only if `find_orders` found {wanted}"
    assert by_its_text(text, found("Ada", ids)) == ("Next: notify({})" if is_due else None)


def test_a_guide_says_the_same_in_another_process(library):
    guide, steps = library.recall(GEAR).guide, Workshop("gear").do(*FETCHED)
    copies = [Guide.model_validate_json(guide.model_dump_json()), pickle.loads(pickle.dumps(guide))]
    assert [copy.next(steps) for copy in copies] == ["Next: walk to grinder 1"] * 2
