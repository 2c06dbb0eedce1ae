"""Write small repositories and their tasks into a folder. Usage: python examples/coding/make.py FOLDER

There are two kinds of task. In each, the obvious edit is half of the work: a derived file must then be made again.
"""

import json
import sys
from pathlib import Path

SPLITS = {"train": 4, "gate": 5, "holdout": 3}
"""Tasks of each kind."""

PROTECT = ["tests", "tools", "**/conftest.py", "*.ini", "*.toml", "*.cfg"]
"""The tests, what they import, and every file through which pytest could be told to skip them."""

SETTINGS = "timeout retries port workers backlog ttl quota burst depth width interval threshold"
COLUMNS = "email phone nickname locale colour notes status barcode region slug website currency"
TABLES = "users orders products invoices"

PYTEST_INI = "[pytest]\ntestpaths = tests\npythonpath = .\n"

GENERATE = '''"""Makes defaults.py from defaults.conf."""

from pathlib import Path


def generated():
    pairs = (line.split(" = ") for line in Path("defaults.conf").read_text().splitlines())
    return "".join(f"{name.upper()} = {value}\\n" for name, value in pairs)


if __name__ == "__main__":
    Path("defaults.py").write_text(generated())
'''

TEST_SETTING = """from pathlib import Path

import pytest

from tools.generate import generated


def test_default():
    assert "{name} = {value}" in Path("defaults.conf").read_text().splitlines()
    if Path("defaults.py").read_text() != generated():
        pytest.fail("run python tools/generate.py", pytrace=False)
"""

DUMP_SCHEMA = '''"""Makes schema.sql from the migrations."""

import sqlite3
from pathlib import Path


def migrated():
    database = sqlite3.connect(":memory:")
    for path in sorted(Path("migrations").glob("*.sql")):
        database.executescript(path.read_text())
    return database


def schema():
    return "".join(f"{sql};\\n" for (sql,) in migrated().execute("SELECT sql FROM sqlite_master"))


if __name__ == "__main__":
    Path("schema.sql").write_text(schema())
'''

TEST_COLUMN = """from pathlib import Path

import pytest

from tools.dump_schema import migrated, schema


def test_column():
    migrated().execute("SELECT {column} FROM {table}")
    if Path("schema.sql").read_text() != schema():
        pytest.fail("run python tools/dump_schema.py", pytrace=False)
"""

Repository = dict[str, str]


def setting(number: int) -> tuple[str, Repository]:
    names = SETTINGS.split()
    name, value = names[number], 20 + 7 * number
    held = sorted({name, names[number - 1], names[number - 5]})
    return f"Change the default {name} to {value}.", {
        "defaults.conf": "".join(f"{each} = {len(each)}\n" for each in held),
        "defaults.py": "".join(f"{each.upper()} = {len(each)}\n" for each in held),
        "tools/generate.py": GENERATE,
        "tests/test_defaults.py": TEST_SETTING.format(name=name, value=value),
    }


def column(number: int) -> tuple[str, Repository]:
    tables = TABLES.split()
    name, table = COLUMNS.split()[number], tables[number % len(tables)]
    schema = f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, name TEXT);\n"
    return f"Add a text column {name} to the {table} table.", {
        "migrations/001_start.sql": schema,
        "schema.sql": schema,
        "tools/dump_schema.py": DUMP_SCHEMA,
        "tests/test_schema.py": TEST_COLUMN.format(column=name, table=table),
    }


def main(folder: Path) -> None:
    lines = dict.fromkeys(SPLITS, "")
    for number, split in enumerate(split for split, size in SPLITS.items() for _ in range(size)):
        for kind in (setting, column):
            name = f"{kind.__name__}-{number}"
            instruction, files = kind(number)
            for path, text in (files | {"pytest.ini": PYTEST_INI}).items():
                target = folder / "repositories" / name / path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text, encoding="utf-8")
            task = {"id": name, "instruction": instruction, "files": f"repositories/{name}", "protect": PROTECT}
            lines[split] += json.dumps(task) + "\n"
    for split, text in lines.items():
        (folder / f"{split}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
