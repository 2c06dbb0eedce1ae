"""The task sets on which an outside agent is measured, and the order in which their tasks are sampled."""

import hashlib
import inspect
import json
import os
import tarfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import glow

Row = dict[str, Any]


@dataclass(frozen=True)
class TaskSet:
    """Each list of tasks is in sampling order, so its start is a stratified sample, and a longer start extends it."""

    agent: Callable[..., Row]
    verify: Callable[..., Row]
    system: str
    """What the agent is told in every arm, for those who write more for it."""
    train: list[Row]
    gate: list[Row]
    holdout: Callable[[], list[Row]]
    """It is read only when it is called."""
    dev_size: int
    runs: list[Row] = field(default_factory=list)
    """Recorded runs. Without any, the agent learns from its own attempts."""
    subsets: Mapping[str, Callable[[Row], bool]] = field(default_factory=dict)
    """Parts of the hold-out that are also reported alone."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By a task's id, its kind."""
    compare: Callable[[Any], object] | None = None
    """What an answer means in a vote."""

    def judge(self, task: Row, work: Row) -> Row:
        """Gives the verifier the parameters that it names, as GLoW does."""
        given = {"task": task, "answer": work["answer"], "steps": work["steps"]}
        return self.verify(**{name: given[name] for name in inspect.signature(self.verify).parameters})

    def of_kinds(self, count: int | None) -> "TaskSet":
        """Only the tasks and runs of so many kinds, which are drawn by their labels' hashes."""
        if count is None:
            return self
        kinds = sorted(set(self.labels.values()), key=_fraction)[:count]

        def kept(rows: list[Row], key: str = "id") -> list[Row]:
            return [row for row in rows if self.labels[row[key]] in kinds]

        splits = {"train": kept(self.train), "gate": kept(self.gate), "holdout": lambda: kept(self.holdout())}
        return replace(self, **splits, runs=kept(self.runs, "task_id"))

    def for_development(self) -> "TaskSet":
        """Some training tasks stand in for the hold-out, and their runs are dropped."""
        held, train = self.train[: self.dev_size], self.train[self.dev_size :]
        ids = {task["id"] for task in held}
        runs = [run for run in self.runs if run["task_id"] not in ids]
        return replace(self, train=train, holdout=lambda: held, runs=runs)


def stratified(tasks: Sequence[Row], labels: Mapping[str, str]) -> list[Row]:
    """An order in which every start holds each label about in proportion. It rests on ids and labels alone."""
    groups = defaultdict[str, list[Row]](list)
    for task in sorted(tasks, key=lambda task: _fraction(task["id"])):
        groups[labels[task["id"]]].append(task)
    places = {
        task["id"]: (rank + _fraction(label)) / len(group)
        for label, group in groups.items()
        for rank, task in enumerate(group)
    }
    return sorted(tasks, key=lambda task: places[task["id"]])


def alfworld(data: Path, scratch: Path) -> TaskSet:
    from examples.alfworld.agent import SYSTEM, agent
    from examples.alfworld.household import verify

    folder = data / "alfworld"
    with tarfile.open(folder / "games.tar.xz") as archive:
        archive.extractall(scratch, filter="data")
    os.environ["ALFWORLD_GAMES"] = str(scratch / "games")
    # Many games share their wording. A run that names its game is not taken for a run of another one.
    runs = [_of_task(run, {"game": f"{run['task_id']}.tw-pddl"}) for run in _rows(folder / "runs.jsonl")]
    return TaskSet(agent, verify, SYSTEM, **_splits(folder, "game_labels.jsonl"), dev_size=18, runs=runs)


def geoquery(data: Path, scratch: Path) -> TaskSet:
    from examples.sql.agent import agent
    from examples.sql.database import rows, system_prompt, verify

    folder = data / "geoquery"
    os.environ["SQL_DATABASE"] = str(folder / "geography.sqlite")
    splits, runs = _splits(folder), _rows(folder / "demonstrations.jsonl")
    return TaskSet(agent, verify, system_prompt(), **splits, dev_size=65, runs=runs, compare=rows)


def workbench(data: Path, scratch: Path) -> TaskSet:
    from examples.workbench.agent import SYSTEM, agent
    from examples.workbench.calls import replay, verify
    from examples.workbench.office import TOOLS, Office, offered

    folder = data / "workbench"
    os.environ["WORKBENCH_DATABASES"] = str(folder / "databases")
    splits = _splits(folder)
    tasks = {task["id"]: task for task in splits["train"]}

    def in_these_tools(run: Row) -> Row:
        """The recorded calls are made again, so that names and results are as the agent will see them."""
        task = tasks[run["task_id"]]
        steps = replay([step["action"] for step in run["steps"]], Office(task["input"]["domains"]))
        return _of_task(run, task["input"]) | {"steps": steps} | verify(task, steps)

    runs = list(map(in_these_tools, _rows(folder / "runs.jsonl")))
    subsets = {"needs-a-change": lambda task: not verify(task, [])["success"]}
    system = f"{SYSTEM}\nIts tools are among: {', '.join(offered(TOOLS))}."
    return TaskSet(agent, verify, system, **splits, dev_size=45, runs=runs, subsets=subsets)


def textworld_express(data: Path, scratch: Path) -> TaskSet:
    from examples.textworld_express.agent import SYSTEM, agent
    from examples.textworld_express.world import tasks, verify

    def split(fold: str) -> list[Row]:
        rows = list(tasks(fold, seeds_per_game=12))
        return stratified(rows, {task["id"]: task["input"]["game"] for task in rows})

    return TaskSet(agent, verify, SYSTEM, split("train"), split("dev"), lambda: split("test"), dev_size=20)


def warehouse(data: Path, scratch: Path) -> TaskSet:
    """Questions that are made up, and need no data."""
    from examples.sql.agent import agent
    from examples.sql.database import rows, system_prompt, verify
    from examples.warehouse.make import main as make

    make(scratch)
    os.environ["SQL_DATABASE"] = str(scratch / "warehouse.sqlite")
    train, gate, holdout = (_rows(scratch / f"{name}.jsonl") for name in ("train", "gate", "holdout"))
    return TaskSet(agent, verify, system_prompt(), train, gate, holdout.copy, dev_size=8, compare=rows)


def problems(data: Path, scratch: Path) -> TaskSet:
    """From reasoning-gym's generators whose answers are numbers, at their default difficulty."""
    from reasoning_gym import create_dataset

    from examples.problems.agent import SYSTEM, agent, verify

    def split(seed: int, size: int) -> list[Row]:
        kinds = ("chain_sum", "gcd", "gsm_symbolic", "lcm", "leg_counting", "simple_equations")
        sets = {kind: create_dataset(kind, seed=seed, size=size) for kind in kinds}
        return [
            {"id": f"{kind}-{seed + n}", "instruction": own[n]["question"].strip(), "expected": own[n]["answer"]}
            for n in range(size)
            for kind, own in sets.items()
        ]

    return TaskSet(agent, verify, SYSTEM, split(1000, 10), split(2000, 5), lambda: split(3000, 20), dev_size=18)


SETS = {each.__name__: each for each in (alfworld, geoquery, workbench, textworld_express, warehouse, problems)}


def _splits(folder: Path, labels_file: str = "labels.jsonl") -> dict[str, Any]:
    labels = {row["task_id"]: row["label"] for row in _rows(folder / labels_file)}

    def split(name: str) -> list[Row]:
        return stratified(_rows(folder / f"{name}.jsonl"), labels)

    return {"train": split("train"), "gate": split("gate"), "holdout": lambda: split("holdout"), "labels": labels}


def _of_task(run: Row, input: Row) -> Row:
    return run | {"task_hash": glow.Task(instruction=run["instruction"], input=input).hash}


def _rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _fraction(text: str) -> float:
    return int(hashlib.sha256(text.encode()).hexdigest()[:12], 16) / 16**12
