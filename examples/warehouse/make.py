"""Write the demo's stream into a folder: a small SQLite warehouse, and questions about it in eight kinds.

The reference queries give each task its `expected` rows. Neither the model nor GLoW ever sees them.
"""

import json
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

SPLITS = {"train": 5, "gate": 3, "holdout": 5}
"""Tasks of each kind. Within a kind, no value is in two splits."""

ITEMS = "hammer wrench ladder bucket shovel lantern helmet rope chisel pallet funnel anvil drill crowbar magnet tarp"
CUSTOMERS = "Ada Boris Chen Dara Emil Farah Gus Hana Ivan Jules Kofi Lena Milo Nora Omar Priya"
CITIES = "Oslo Lyon Porto Turin Ghent Graz Leeds Malmo Brno Cork Riga Bern Split Basel Cadiz Gdansk"
COUNTRIES = "Norway Spain Italy Poland Japan Canada"

SCHEMA = """
CREATE TABLE suppliers (id INTEGER PRIMARY KEY, country TEXT);
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price_cents INTEGER, supplier_id INTEGER);
CREATE TABLE stock (item_id INTEGER, city TEXT, units INTEGER);
CREATE TABLE orders (customer TEXT, item_id INTEGER, quantity INTEGER, day TEXT);
"""

KINDS = {
    "units": (
        ITEMS,
        ["How many units of {} do we have across all cities?", "How many units of {} are in stock in all?"],
        "SELECT SUM(units) FROM stock JOIN items ON id = item_id WHERE name = ?",
    ),
    "euros": (
        ITEMS,
        ["What is the price of one {} in euros?", "In euros, what does one {} cost?"],
        "SELECT price_cents / 100.0 FROM items WHERE name = ?",
    ),
    "fullest": (
        ITEMS,
        ["Which city holds the most units of {}?", "In which city is the stock of {} largest?"],
        "SELECT city FROM stock JOIN items ON id = item_id WHERE name = ? ORDER BY units DESC LIMIT 1",
    ),
    "origin": (
        ITEMS,
        ["Which country does the {} come from?", "From which country do we get the {}?"],
        "SELECT country FROM items JOIN suppliers ON suppliers.id = supplier_id WHERE name = ?",
    ),
    "spent": (
        CUSTOMERS,
        ["How many cents has {} spent in total?", "What do all the orders of {} cost together, in cents?"],
        "SELECT SUM(quantity * price_cents) FROM orders JOIN items ON id = item_id WHERE customer = ?",
    ),
    "latest": (
        CUSTOMERS,
        ["Name the item that {} ordered most recently.", "Name the item in the latest order of {}."],
        "SELECT name FROM orders JOIN items ON id = item_id WHERE customer = ? ORDER BY day DESC LIMIT 1",
    ),
    "worth": (
        CITIES,
        ["How many cents is all the stock in {} worth?", "What is the value in cents of everything stored in {}?"],
        "SELECT SUM(units * price_cents) FROM stock JOIN items ON id = item_id WHERE city = ?",
    ),
    "buyers": (
        ITEMS,
        ["How many different customers have ordered a {}?", "Count the customers who ever bought a {}."],
        "SELECT COUNT(DISTINCT customer) FROM orders JOIN items ON id = item_id WHERE name = ?",
    ),
}


def fill(database: sqlite3.Connection, draw: random.Random) -> None:
    items, countries = ITEMS.split(), COUNTRIES.split()
    ids = range(1, len(items) + 1)
    prices = draw.sample([cents for cents in range(150, 9000) if cents % 100], len(items))
    units = iter(draw.sample(range(5, 900), len(items) * len(CITIES.split())))
    days = draw.sample([f"2025-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)], 200)
    tables = {
        "suppliers": list(enumerate(countries, 1)),
        "items": [(id, items[id - 1], prices[id - 1], draw.randint(1, len(countries))) for id in ids],
        "stock": [(id, city, next(units)) for city in CITIES.split() for id in draw.sample(ids, 7)],
        "orders": [(draw.choice(CUSTOMERS.split()), draw.choice(ids), draw.randint(1, 9), day) for day in days],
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
