"""The demo's shop and its script. The model here is scripted."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from endpoint import Endpoint

from examples.back_office.make import SPLITS, WORDINGS, tasks
from examples.back_office.office import Office, verify
from examples.back_office.shop import ACCOUNTS, ORDERS, SKUS, UNITS

ROOT = Path(__file__).parents[1]
ORDER, SKU = ORDERS[ACCOUNTS["Ada"]], SKUS["rope"]
SHIPPING = {"instruction": "Ship it.", "expected": {"changes": [f"pack {ORDER}", f"ship {ORDER}"]}}
COUNTING = {"instruction": "Count it.", "expected": {"changes": [], "says": [str(UNITS[SKU])]}}


def test_no_split_shares_a_value_with_another_and_the_hold_out_has_new_wordings():
    made = list(tasks())
    assert len({str(task["expected"]) for _, task in made}) == len(made) == len(WORDINGS) * sum(SPLITS.values())
    for *_, last in WORDINGS.values():
        pattern = re.sub(r"\\{\w+\\}", r"\\w+", re.escape(last))
        assert {split for split, task in made if re.fullmatch(pattern, task["instruction"])} == {"holdout"}


@pytest.mark.parametrize(
    ("reply", "action", "observation"),
    [
        ('ship(last_order(find_customer("ada")))', "find_customer(name='ada')", f"customer_id: {ACCOUNTS['Ada']}"),
        (f"`ship(order_id: {ORDER})`", f"ship(order_id='{ORDER}')", "Error: the order is not ready to ship."),
        ("count_stock(rope)", "count_stock(sku='rope')", "Error: there is no such sku."),
        ("purchase(1, 2)", "purchase(1, 2)", "Error: purchase takes supplier_id, sku, quantity."),
        ("sell(rope)", "sell(rope)", "Error: there is no tool sell."),
        ("Stock: 4, I think", "answer(text='Stock: 4, I think')", "Sent."),
        ('answer(text="Rope (K1): 4")', "answer(text='Rope (K1): 4')", "Sent."),
    ],
)
def test_a_reply_is_read_as_its_first_call(reply, action, observation):
    assert Office(SHIPPING).step(reply) == (action, observation)


@pytest.mark.parametrize(
    ("task", "actions", "passes"),
    [
        (SHIPPING, [f"ship({ORDER})", f"pack({ORDER})", f"ship({ORDER})"], True),
        (SHIPPING, [f"pack({ORDER})", "It is shipped.", f"ship({ORDER})"], False),
        (SHIPPING, [f"receive_return({ORDER})", f"pack({ORDER})", f"ship({ORDER})"], False),
        (COUNTING, [f"{SKU} has {UNITS[SKU]} units."], True),
        (COUNTING, [f"It has {UNITS[SKU]} or 7 units."], False),
        (COUNTING, [f"count_stock({SKU})"], False),
    ],
)
def test_a_run_passes_with_the_expected_changes_and_number_alone(task, actions, passes):
    assert verify(task, [{"action": action} for action in actions]) is passes


def scripted(request):
    """It knows each procedure, but without a prior it gives up on the first wording of each kind."""
    turns = request["messages"]
    opening, seen = turns[1]["content"], "\n".join(turn["content"] for turn in turns[3::2])
    task = next(task for _, task in tasks() if task["instruction"] in opening.splitlines())
    kind, number = task["id"].split("-")
    if "1. `" not in opening and int(number) % 2 == 0:
        return "I cannot."
    name = next(word for word in re.findall(r"\w+", task["instruction"]) if word in SKUS or word in ACCOUNTS)
    known = dict(re.findall(r"^(\w+): (\w+)$", seen, re.M))
    known |= {"name": name, "quantity": "".join(filter(str.isdigit, task["instruction"]))}
    ordering = ["find_customer({name})", "last_order({customer_id})"]
    procedure = {
        "stock": ["find_item({name})", "count_stock({sku})", "answer({units})"],
        "purchase": ["find_item({name})", "find_supplier({sku})", "purchase({supplier_id}, {sku}, {quantity})"],
        "refund": [*ordering, "receive_return({order_id})", "refund({order_id})"],
        "ship": [*ordering, "pack({order_id})", "ship({order_id})"],
    }
    return procedure[kind][len(turns) // 2 - 1].format(**known)


def demo(folder, endpoint):
    settings = {"GLOW_AGENT__MODEL": "scripted", "OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "any"}
    variables = os.environ | settings | {"GLOW_RUN__WORKERS": "4"}
    return subprocess.run([ROOT / "scripts/demo", folder], env=variables, capture_output=True, text=True)


def test_the_script_shows_runs_priors_and_a_lift_and_pays_for_nothing_twice(tmp_path):
    with Endpoint(scripted) as endpoint:
        first = demo(tmp_path / "a folder", endpoint)
        paid = len(endpoint.requests)
        again = demo(tmp_path / "a folder", endpoint)
        assert (first.returncode, again.returncode, len(endpoint.requests)) == (0, 0, paid), first.stderr + again.stderr
    assert re.search(r"I cannot.*accepted.*3\. `pack\(.*Failed +Passed.*\nprior .* \+\d", first.stdout, re.S)
    assert "Warning" not in first.stderr


def test_the_script_leaves_another_workspace_alone(tmp_path):
    (tmp_path / "glow.toml").write_text("seed = 1\n")
    with Endpoint(scripted) as endpoint:
        done = demo(tmp_path, endpoint)
    assert done.returncode == 2 and "Give a new folder" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["seed = 1\n"]
