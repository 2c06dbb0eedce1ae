"""A library where it was not learned: for another model, or in another domain.

From the repository's root:
    python -m scripts.benchmarks.crossing domains DATA WORKSPACE    needs no model
    python -m scripts.benchmarks.crossing models DATA WORKSPACE     with OPENAI_BASE_URL and AGENT_MODEL set

`models` makes a library from the model's own attempts at the warehouse's training tasks, and measures the model with
every library in WORKSPACE. Run it for one model, then for the other, then for the first again.
"""

import argparse
import os
from collections.abc import Sequence
from unittest.mock import patch

import glow
from glow.statistics import share_interval
from scripts.benchmarks.paired import Contestant, attempts, committed, lift, print_table, solved, tokens
from scripts.benchmarks.sets import SETS, Row, TaskSet
from scripts.benchmarks.transfer import add_shared_options, open_set, run_study

RECORDED = ("geoquery", "alfworld", "workbench")
RETRIES = 4


def domains(options: argparse.Namespace) -> None:
    folders = {name: options.workspace.resolve() / name for name in (*RECORDED, "warehouse")}
    sets = {name: SETS[name](options.data.resolve(), folder) for name, folder in folders.items()}
    libraries = {name: committed(glow.Workspace(folders[name]), sets[name].runs.copy) for name in RECORDED}
    rows = []
    for name, library in libraries.items():
        for other, tasks in sets.items():
            if other != name:
                served = [bool(library.recall(task).context) for task in tasks.holdout()]
                low, high = share_interval(served.count(False), len(served))
                rows.append([name, other, f"{served.count(False)} of {len(served)} [{low:.0%}, {high:.0%}]"])
    print_table(["Library", "Hold-out tasks", "Served nothing"], rows)


def own_runs(tasks: TaskSet, rows: Sequence[Row], workers: int) -> list[Row]:
    """One attempt at each task, and sampled ones at those that are still unsolved."""
    runs = attempts(tasks, rows, None, workers)
    with patch.dict(os.environ, AGENT_TEMPERATURE="1"):
        for _ in range(RETRIES):
            done = {run["task_id"] for run in runs if run["success"]}
            runs += attempts(tasks, [task for task in rows if task["id"] not in done], None, workers)
    return runs


def models(options: argparse.Namespace) -> None:
    folder = options.workspace / options.model
    tasks, workers = open_set("warehouse", folder, options), options.workers
    committed(glow.Workspace(folder), lambda: own_runs(tasks, tasks.train[: options.train], workers))
    sample = tasks.holdout()[: options.sample]
    alone = attempts(tasks, sample, None, workers)
    rows = [["None", f"{solved(alone).mean():.1%}", "", tokens(alone)]]
    for home in sorted(each.parent for each in options.workspace.glob("*/library")):
        runs = attempts(tasks, sample, Contestant(glow.Workspace(home)), workers)
        rows.append([home.name, f"{solved(runs).mean():.1%}", lift(runs, alone), tokens(runs)])
    print_table([f"Library for {options.model}", f"Solved of {len(sample)}", "Lift", "Tokens a task"], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=("domains", "models"))
    add_shared_options(parser)
    options = parser.parse_args(arguments)
    domains(options) if options.study == "domains" else run_study(models, options)


if __name__ == "__main__":
    main()
