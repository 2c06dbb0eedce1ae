"""Recall fills a prior's slots from the request, by what the family's runs showed of each slot."""

import json
import shlex
import sqlite3
from datetime import date

import pytest

from glow import Workspace
from glow.recall.filling import fill, fill_action
from glow.recall.forms import in_form, where_stated

REGIONS = ["avon", "north riding", "kent", "fife", "gwent", "dyfed"]
TOWNS = ["bath", "york", "dover", "perth", "newport", "tenby"]
BOOKINGS = [
    ("Budget review", "March 3", "2019-03-03", "Ada Quill"),
    ("Launch plan", "April 14", "2019-04-14", "Bo Marsh"),
    ("Hiring", "May 9", "2019-05-09", "Cy Thorn"),
    ("Office move", "June 21", "2019-06-21", "Di Vance"),
]


def solved(instruction, action):
    return {"instruction": instruction, "steps": [{"action": action, "observation": "[[1]]"}], "success": True}


def runs():
    for region, town in zip(REGIONS, TOWNS, strict=True):
        for asking in ("what is the population of", "how many people live in"):
            yield solved(f"{asking} {region}", f"select population from region where region_name = '{region}'")
            yield solved(f"{asking} {town}", f"select inhabitants from town where town_name = '{town}'")
        yield solved(f"what is the lowest point in {region}", f"select low from heights where region_name = '{region}'")
    for asking in ("which is the longest river in", "name the longest river of", "longest river in"):
        yield solved(f"{asking} britain", "select name from river order by length desc limit 1")
    for title, day, iso, guest in BOOKINGS:
        arguments = {"title": title, "day": iso, "guest": guest.lower().replace(" ", ".")}
        yield solved(f"Book a room for '{title}' on {day} with {guest}", f"book_room({json.dumps(arguments)})")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("bound"))
    workspace.ingest(list(runs()))
    workspace.consolidate()
    workspace.commit(unverified=True)
    return workspace


@pytest.mark.parametrize(
    ("asked", "value"),
    [
        ("what is the lowest point in kent", "kent"),
        ("What is the lowest point in North Riding?", "north riding"),
        ("what is the lowest point in Cumbria", "cumbria"),
        ("Fife: tell me its lowest point", "fife"),
    ],
)
def test_a_value_is_found_in_any_wording_and_takes_the_case_that_runs_gave_it(library, asked, value):
    answer = library.recall(asked)
    assert answer.values == {"region_name": value}
    assert f"select low from heights where region_name = '{value}'" in answer.context


def test_every_form_of_the_answer_is_filled_and_the_stored_prior_keeps_its_slots(library):
    answer = library.recall("what is the lowest point in kent")
    query = "select low from heights where region_name = 'kent'"
    assert answer.messages[-2:] == [
        {"role": "user", "content": "what is the lowest point in kent"},
        {"role": "assistant", "content": query},
    ]
    assert answer.priors[0].procedure.examples[0].actions == [query]
    assert "'<region_name>'" in next(each for each in library.show().priors if each.name == answer.name).text


def test_the_kind_of_a_value_decides_between_priors_that_are_worded_alike(library):
    assert "from town where town_name = 'dover'" in library.recall("so what is the population of dover").context
    assert "from region where region_name = 'kent'" in library.recall("so what is the population of kent").context


@pytest.mark.parametrize("misfit", ["britain", "dover"])
def test_a_value_that_does_not_fit_leaves_the_slot_open_and_counts_against_the_prior(library, misfit):
    fitting, answer = (library.recall(f"what is the lowest point in {name}") for name in ("kent", misfit))
    confidences = {candidate.name: candidate.confidence for candidate in answer.candidates}
    assert "region_name" not in answer.values
    assert confidences[fitting.name] < fitting.candidates[0].confidence / 2


def test_two_values_that_suit_a_slot_equally_leave_it_open(library):
    assert library.recall("kent or fife, what is the lowest point").values == {}


def test_a_quotation_a_date_and_a_name_take_their_forms_in_any_order(library):
    answer = library.recall("With Gus Zane, book a room on 7 July for 'Gus's \"big\" day'")
    assert answer.values == {"title": 'Gus\'s "big" day', "date": "2019-07-07", "guest": "gus.zane"}
    assert json.dumps({"title": answer.values["title"], "day": "2019-07-07", "guest": "gus.zane"}) in answer.context


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("shop"))
    for size, name in enumerate(["Boris", "Chen", "Dara", "Emil"], 11):
        workspace.ingest([solved(f"Refund the last order of customer {name}.", f"refund(customer='{name}')")])
        workspace.ingest([solved(f"Print {size} more price tags.", f"print_tags(copies={size})")])
    for word in ("amber", "basil", "cedar"):
        workspace.ingest([solved(f"Make the shelf label for '{word}'.", f"label(text='{word}')")])
        workspace.ingest([solved(f"Spell '{word}' over the radio.", f"spell(text='{word}')")])
    workspace.consolidate()
    workspace.commit(unverified=True)
    return workspace


@pytest.mark.parametrize(
    ("asked", "values"),
    [
        ("Refund Ada's last order.", {"customer": "Ada"}),
        ("Make the shelf label for quartz.", {"text": "quartz"}),
        ("Print -5 more price tags.", {"copies": "-5"}),
        ("Make the shelf label for me.", {}),
        ("Make the shelf label for tomorrow.", {}),
        ("Refund Ada's last order, as Gus asked.", {}),
        ("Refund Friday's last order.", {}),
        ("Can I refund the last order?", {}),
        ("Ada Quill's last order needs a refund.", {}),
        ("Refund the last order of customer C1042 on Gus's word.", {}),
        ("Print forty more price tags for aisle 7.", {}),
    ],
)
def test_an_owner_a_sign_and_a_value_without_its_quotes_are_read_and_no_stray_word_is(shop, asked, values):
    assert shop.recall(asked).values == values


@pytest.mark.parametrize("customer", ["C1042", "jo@example.com"])
def test_an_id_in_the_place_of_a_name_gets_the_prior_with_its_slot_open(shop, customer):
    answer = shop.recall(f"Refund the last order of customer {customer}.")
    assert "refund(customer='<customer>')" in answer.context and answer.candidates[0].confidence > 0.8


def test_the_input_fills_what_the_instruction_leaves_open(library):
    answer = library.recall("Book a room for 'Audit' on May 2", input={"guest": "kim.lee", "title": "Other"})
    assert answer.values == {"title": "Audit", "date": "2019-05-02", "guest": "kim.lee"}


def test_a_recent_year_is_not_taken_for_every_later_request():
    ((_, _, form),) = where_stated(f"{date.today().year}-03-03", "on March 3")
    assert in_form("May 9", form) == "<year>-05-09"
    assert in_form("May 9, 2031", form) == "2031-05-09"
    assert in_form("February 31", form) is None


@pytest.mark.parametrize("value", ["o'brien", 'a "b" \\ c', "x'; drop table t; --", "$(touch x) && y", "1 or 1"])
def test_a_value_stays_a_value_in_a_query_a_command_and_a_call(value):
    def filled(action):
        return fill_action(action, {"v": value})

    database = sqlite3.connect(":memory:")
    assert database.execute(filled("select '<v>', <v> from (select 1)")).fetchall() == [(value, value)]
    assert shlex.split(filled("grep -r <v> '<v>' src"))[2:4] == [value, value]
    assert json.loads(filled('find({"name": "<v>"})')[5:-1]) == {"name": value}
    carried = json.loads(filled("""run_sql({"query": "select '<v>' from (select 1)"})""")[8:-1])["query"]
    assert database.execute(carried).fetchall() == [(value,)]


def test_a_value_adds_no_line_to_the_context():
    text = 'When: asked for <v>.\n\n1. `send({"body": "<v>"})`'
    assert fill(text, {"v": "a\nb"}) == 'When: asked for a b.\n\n1. `send({"body": "a\\nb"})`'
