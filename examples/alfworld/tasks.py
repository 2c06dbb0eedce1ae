"""Prints a task for each solvable game in a folder. Usage: python examples/alfworld/tasks.py GAMES > tasks.jsonl"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_GOAL = re.compile(r'Your task is to: ([^"]+)')


def tasks(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.rglob("*.tw-pddl")):
        game, name = json.loads(path.read_text(encoding="utf-8")), path.relative_to(folder).as_posix()
        goal = _GOAL.search(game.get("grammar", ""))
        if goal and game.get("solvable", True):
            yield {"id": name.removesuffix(".tw-pddl"), "instruction": goal[1], "input": {"game": name}}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lines = [json.dumps(task) for task in tasks(Path(sys.argv[1]))]
    if not lines:
        sys.exit(f"{sys.argv[1]} holds no solvable .tw-pddl games.")
    print(*lines, sep="\n")
