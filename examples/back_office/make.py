"""Writes the demo's tasks into a folder. Usage: python -m examples.back_office.make FOLDER"""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from examples.back_office.shop import ACCOUNTS, ORDERS, SKUS, SUPPLIERS, UNITS

SPLITS = {"train": 5, "gate": 6, "holdout": 8}
"""Tasks of each kind. Within a kind, no item or customer is in two splits."""

WORDINGS = {
    "stock": [
        "How many units of the item {name} are in stock in total?",
        "Tell me how many units of the item {name} we have in stock.",
        "What is our stock of the item {name}, in units?",
    ],
    "purchase": [
        "Purchase {quantity} more of the item {name} from its supplier.",
        "We are low on the item {name}: purchase {quantity} from its supplier.",
        "Please get the supplier of the item {name} to send us {quantity} more.",
    ],
    "refund": [
        "Refund the last order of customer {name}.",
        "Customer {name} wants a refund for their last order.",
        "Give customer {name} their money back for the last order.",
    ],
    "ship": [
        "Ship the last order of customer {name}.",
        "Customer {name} is waiting: ship their last order.",
        "Please send out the order that customer {name} placed last.",
    ],
}
"""Only the hold-out has the last of each kind."""


def tasks() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its split. The kinds take turns."""
    draw = random.Random(0)
    splits = [split for split, size in SPLITS.items() for _ in range(size)]
    pools = {kind: list(SKUS if kind in ("stock", "purchase") else ACCOUNTS) for kind in WORDINGS}
    names = {kind: draw.sample(pool, len(splits)) for kind, pool in pools.items()}
    for number, split in enumerate(splits):
        for kind, wordings in WORDINGS.items():
            name, quantity = names[kind][number], draw.randrange(11, 99)
            instruction = wordings[number % (3 if split == "holdout" else 2)].format(name=name, quantity=quantity)
            yield split, {"id": f"{kind}-{number}", "instruction": instruction, "expected": _goal(kind, name, quantity)}


def _goal(kind: str, name: str, quantity: int) -> dict[str, list[str]]:
    if kind == "stock":
        return {"changes": [], "says": [str(UNITS[SKUS[name]])]}
    if kind == "purchase":
        return {"changes": [f"purchase {SUPPLIERS[SKUS[name]]} {SKUS[name]} {quantity}"]}
    order = ORDERS[ACCOUNTS[name]]
    return {"changes": [f"{'pack' if kind == 'ship' else 'receive_return'} {order}", f"{kind} {order}"]}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for wanted in SPLITS:
        lines = (json.dumps(task) + "\n" for split, task in tasks() if split == wanted)
        Path(sys.argv[1], f"{wanted}.jsonl").write_text("".join(lines), encoding="utf-8")
