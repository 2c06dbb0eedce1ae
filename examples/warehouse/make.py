"""Write a small SQLite warehouse into a folder, with questions about it in eight kinds.

The reference queries give each task its `expected` rows. Neither the model nor GLoW ever sees them.
"""

import json
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

SPLITS = {"train": 6, "gate": 3, "holdout": 7}
"""Tasks of each kind. Within a kind, no value is in two splits."""

ITEMS = "hammer wrench ladder bucket shovel lantern helmet rope chisel pallet funnel anvil drill crowbar magnet tarp"
CUSTOMERS = "Ada Boris Chen Dara Emil Farah Gus Hana Ivan Jules Kofi Lena Milo Nora Omar Priya"
CITIES = "Oslo Lyon Porto Turin Ghent Graz Leeds Malmo Brno Cork Riga Bern Split Basel Cadiz Gdansk"
COUNTRIES = "Norway Spain Italy Poland Japan Canada"
ORDERS = 320

SCHEMA = """
CREATE TABLE items (item TEXT PRIMARY KEY, price_cents INTEGER, country TEXT);
CREATE TABLE stock (item TEXT, city TEXT, units INTEGER);
CREATE TABLE orders (customer TEXT, item TEXT, quantity INTEGER, day TEXT);
"""

KINDS = {
    "units": (
        ITEMS,
        [
            "How many units of the item {} are in stock in total?",
            "Across all cities, how many units of the item {} are in stock?",
        ],
        "SELECT SUM(units) FROM stock WHERE item = ?",
    ),
    "fullest": (
        ITEMS,
        ["Which city has the most units of the item {} in stock?", "For the item {}, which city has the most units?"],
        "SELECT city FROM stock WHERE item = ? ORDER BY units DESC LIMIT 1",
    ),
    "spread": (
        ITEMS,
        [
            "What is the gap between the largest and the smallest stock of {}?",
            "For the item {}, how far apart are the highest and lowest units in stock?",
        ],
        "SELECT MAX(units) - MIN(units) FROM stock WHERE item = ?",
    ),
    "buyers": (
        ITEMS,
        [
            "How many different customers have ordered the item {}?",
            "How many customers have ordered the item {} at least once?",
        ],
        "SELECT COUNT(DISTINCT customer) FROM orders WHERE item = ?",
    ),
    "sold": (
        ITEMS,
        [
            "What quantity of the item {} has been ordered altogether?",
            "How much of the item {} have customers ordered in total?",
        ],
        "SELECT SUM(quantity) FROM orders WHERE item = ?",
    ),
    "biggest": (
        ITEMS,
        [
            "Which customer ordered the largest quantity of the item {} at once?",
            "For the item {}, which customer placed the largest order?",
        ],
        "SELECT customer FROM orders WHERE item = ? ORDER BY quantity DESC LIMIT 1",
    ),
    "first": (
        CUSTOMERS,
        [
            "On which day did customer {} place the first order?",
            "What is the earliest day on which customer {} ordered?",
        ],
        "SELECT MIN(day) FROM orders WHERE customer = ?",
    ),
    "average": (
        CUSTOMERS,
        [
            "How large is the average order of customer {}?",
            "On average, how many pieces does customer {} order at a time?",
        ],
        "SELECT AVG(quantity) FROM orders WHERE customer = ?",
    ),
}


def fill(database: sqlite3.Connection, draw: random.Random) -> None:
    items, cities, customers = ITEMS.split(), CITIES.split(), CUSTOMERS.split()
    prices = iter(draw.sample([cents for cents in range(150, 9000) if cents % 100], len(items)))
    units = iter(draw.sample(range(5, 900), len(items) * len(cities)))
    quantities = iter(draw.sample(range(1, 400), ORDERS))
    days = draw.sample([f"2025-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)], ORDERS)
    tables = {
        "items": [(item, next(prices), draw.choice(COUNTRIES.split())) for item in items],
        "stock": [(item, city, next(units)) for city in cities for item in draw.sample(items, 7)],
        "orders": [(draw.choice(customers), draw.choice(items), next(quantities), day) for day in days],
    }
    database.executescript(SCHEMA)
    for table, rows in tables.items():
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    database.commit()


def main(folder: Path) -> None:
    draw = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "warehouse.sqlite").unlink(missing_ok=True)
    lines = dict.fromkeys(SPLITS, "")
    with closing(sqlite3.connect(folder / "warehouse.sqlite")) as database:
        fill(database, draw)
        for kind, (pool, wordings, reference) in KINDS.items():
            splits = [split for split, size in SPLITS.items() for _ in range(size)]
            for number, (split, value) in enumerate(zip(splits, draw.sample(pool.split(), len(splits)), strict=True)):
                instruction = wordings[number % len(wordings)].format(value)
                expected = database.execute(reference, [value]).fetchall()
                lines[split] += json.dumps({"id": f"{kind}-{number}", "instruction": instruction, "expected": expected})
                lines[split] += "\n"
    for split, text in lines.items():
        (folder / f"{split}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
