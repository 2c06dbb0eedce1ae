"""The shop's tools, as an environment for the chat agent, and a verifier that replays a run."""

import re
from pathlib import Path
from typing import Any

from examples.back_office.shop import ACCOUNTS, ORDERS, SKUS, SUPPLIERS, UNITS

PARAMETERS = {
    "answer": ["text"],
    "count_stock": ["sku"],
    "find_customer": ["name"],
    "find_item": ["name"],
    "find_supplier": ["sku"],
    "last_order": ["customer_id"],
    "pack": ["order_id"],
    "purchase": ["supplier_id", "sku", "quantity"],
    "receive_return": ["order_id"],
    "refund": ["order_id"],
    "ship": ["order_id"],
}
_IDS = {"sku": UNITS, "customer_id": ORDERS, "order_id": ORDERS.values(), "supplier_id": SUPPLIERS.values()}
_CONFIRMATIONS = {
    "answer": "Sent.",
    "pack": "status: packed",
    "purchase": "status: purchased",
    "receive_return": "status: returned",
    "refund": "status: refunded",
    "ship": "status: shipped",
}
_ANSWER = re.compile(r"\W*(answer)\(((?:text=)?[\"'].*)\)", re.S)
_INNERMOST_CALL = re.compile(r"(\w+)\(([^()]*)\)")


class Office:
    """Makes the first call of each reply, which of nested ones is the innermost. Any other reply is the answer.

    An answer ends the run, and so does a purchase, a refund or a shipment.
    """

    def __init__(self, task: dict[str, Any], folder: Path | None = None) -> None:
        self.prompt = task["instruction"]
        self.changes: list[str] = []
        self.done = False
        self.answer: str | None = None

    def step(self, reply: str) -> tuple[str, str]:
        call = _ANSWER.match(reply) or _INNERMOST_CALL.search(reply)
        tool, inside = call.groups() if call else ("answer", reply)
        if tool not in PARAMETERS:
            return f"{tool}({inside})", f"Error: there is no tool {tool}."
        parts = [inside] if tool == "answer" else inside.split(",")
        if len(parts) != len(PARAMETERS[tool]):
            return f"{tool}({inside})", f"Error: {tool} takes {', '.join(PARAMETERS[tool])}."
        label = r"^\s*text\s*=" if tool == "answer" else r"^\s*\w+\s*[=:]"
        values = [re.sub(label, "", part).strip(" '\"") for part in parts]
        given = dict(zip(PARAMETERS[tool], values, strict=True))
        action = f"{tool}({', '.join(f'{name}={value!r}' for name, value in given.items())})"
        if unknown := [name for name in given if name in _IDS and given[name] not in _IDS[name]]:
            return action, f"Error: there is no such {unknown[0]}."
        return action, self._use(tool, *values)

    def _use(self, tool: str, value: str, *more: str) -> str:
        match tool:
            case "find_item":
                sku = SKUS.get(value.lower())
                return f"sku: {sku}" if sku else "Error: there is no such item."
            case "find_customer":
                account = ACCOUNTS.get(value.title())
                return f"customer_id: {account}" if account else "Error: there is no such customer."
            case "count_stock":
                return f"units: {UNITS[value]}"
            case "find_supplier":
                return f"supplier_id: {SUPPLIERS[value]}"
            case "last_order":
                return f"order_id: {ORDERS[value]}"
            case "ship" if f"pack {value}" not in self.changes:
                return "Error: the order is not ready to ship."
            case "refund" if f"receive_return {value}" not in self.changes:
                return "Error: the goods have not come back."
            case "answer":
                self.answer, self.done = value, True
            case _:
                self.changes.append(" ".join([tool, value, *more]))
                self.done = tool in ("purchase", "refund", "ship")
        return _CONFIRMATIONS[tool]


def verify(task: dict[str, Any], steps: list[dict[str, str]]) -> bool:
    """Plays the run again. It must make the expected changes and no others, and give any expected number."""
    office, expected = Office(task), task["expected"]
    for step in steps:
        if not office.done:
            office.step(step["action"])
    said = re.findall(r"\b\d+\b", office.answer or "")
    return set(office.changes) == set(expected["changes"]) and said == expected.get("says", said)
