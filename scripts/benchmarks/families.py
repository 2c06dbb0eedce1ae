"""Families on public data: python scripts/benchmarks/families.py DATA [--embedder NAME --query-prefix P] [--scale]"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from glow.config import EmbedderSettings, FamilySettings, Settings
from glow.distill.pool import task_skills
from glow.records import Library, Run, Step
from glow.workflows.consolidate import consolidate
from glow.workspace import Workspace

METHODS = {
    "default (combined, refined)": FamilySettings(),
    "consensus, refined": FamilySettings(clustering="consensus"),
    "hdbscan, refined": FamilySettings(clustering="hdbscan"),
    "combined": FamilySettings(refine=False),
    "consensus": FamilySettings(clustering="consensus", refine=False),
    "hdbscan": FamilySettings(clustering="hdbscan", refine=False),
    "paper": Settings().with_paper_method().families,
}
RUNS_PER_TASK = 8
PROCEDURES = 60


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def labelled(runs: Path) -> tuple[list[Run], dict[str, str]]:
    labels = {row["task_id"]: row["label"] for row in rows(runs.with_name("labels.jsonl"))}
    return [Run.model_validate(row) for row in rows(runs)], labels


def tau(data: Path) -> tuple[list[Run], dict[str, str]]:
    """A task's label is the set of changes that its reference solution makes: a rough stand-in for its procedure."""
    records = rows(data / "tau/airline.jsonl")
    runs = [
        Run(
            instruction=row["instruction"],
            task_id=row["task_id"],
            steps=list(chat_steps(row["messages"])),
            score=row["reward"],
        )
        for row in records
    ]
    reads = ("get_", "search_", "calculate", "transfer_")
    return runs, {
        str(row["task_id"]): " ".join(sorted({name for name in row["gold_actions"] if not name.startswith(reads)}))
        for row in records
    }


def chat_steps(messages: Sequence[dict[str, Any]]) -> Iterator[Step]:
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            calls = [
                f"{call['function']['name']}({call['function']['arguments']})"
                for call in message.get("tool_calls") or []
            ]
            for offset, action in enumerate(calls or [message["content"]], index + 1):
                yield Step(action=action, observation=messages[offset]["content"] if offset < len(messages) else "")


def open_workspace(home: str, runs: Sequence[Run], embedder: EmbedderSettings) -> Workspace:
    workspace = Workspace(home)
    workspace.settings = Settings(embedder=embedder)
    workspace.evidence.add_runs(runs)
    return workspace


def agreement(library: Library, labels: dict[str, str], solved: set[str]) -> tuple[float, float, str]:
    """ARI and purity over the solved tasks, and how the unsolved ones joined."""
    from sklearn.metrics import adjusted_rand_score

    found, truth, pure, joined = [], [], 0, []
    for prior in library.priors:
        kinds = [labels[member.task_id] for member in prior.members if member.task_id in solved]
        commonest, count = Counter(kinds).most_common(1)[0]
        found += [prior.family] * len(kinds)
        truth += kinds
        pure += count
        joined += [labels[member.task_id] == commonest for member in prior.members if member.task_id not in solved]
    return adjusted_rand_score(truth, found), pure / len(truth), f"{sum(joined)} / {len(joined) - sum(joined)}"


def compare(title: str, runs: list[Run], labels: dict[str, str], embedder: EmbedderSettings) -> None:
    solved = {run.task_id or "" for run in runs if run.passed}
    unsolved = len({run.task_id for run in runs}) - len(solved)
    pool = sum(skill.words for skill in task_skills(runs, Settings().writer))
    kinds = len({labels[task] for task in solved})
    print(f"\n### {title}\n")
    print(f"{len(solved)} solved tasks of {kinds} kinds, {unsolved} unsolved; {pool} words in the pool.\n")
    print("| Method | Families | ARI | Purity | Unsolved joined, right / wrong | Words | Of the pool's | Times fewer |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        workspace = open_workspace(home, runs, embedder)
        for name, method in METHODS.items():
            workspace.settings = Settings(embedder=embedder, families=method)
            workspace.evidence.save_draft(None)
            library = consolidate(workspace, None).library
            ari, purity, joined = agreement(library, labels, solved)
            words = f"{library.words} | {library.words / pool:.3f} | {pool / library.words:.1f}"
            print(f"| {name} | {len(library.priors)} | {ari:.3f} | {purity:.3f} | {joined} | {words} |", flush=True)


def main(data: Path, embedder: EmbedderSettings | None = None) -> None:
    embedder = embedder or EmbedderSettings()
    print(f"## Families, with {embedder.name} and no chat model")
    compare("ALFWorld", *labelled(data / "alfworld/runs.jsonl"), embedder)
    compare("GeoQuery", *labelled(data / "geoquery/demonstrations.jsonl"), embedder)
    compare("tau-bench airline", *tau(data), embedder)


def synthetic_runs(count: int) -> tuple[list[Run], dict[str, str]]:
    """Tool-calling runs of `PROCEDURES` procedures, `RUNS_PER_TASK` for each task, as rounds of attempts would give.

    A procedure is a verb and a kind of record: look it up, check it, change it. Each task has its own id and one of
    three wordings. A run passes 60% of the time, skips the check otherwise, and reads the manual first 20% of the time.
    """
    verbs = ["refund", "cancel", "renew", "archive", "approve", "transfer"]
    nouns = ["order", "invoice", "ticket", "licence", "booking", "contract", "account", "shipment", "policy", "claim"]
    wordings = [
        "{verb} {noun} {id}",
        "Please {verb} the {noun} numbered {id}.",
        "A customer asks us to {verb} {noun} {id}.",
    ]
    chance, runs, labels = random.Random(0), [], {}
    for task in range(count // RUNS_PER_TASK):
        verb, noun, key = chance.choice(verbs), chance.choice(nouns), f"R{task:06}"
        instruction, labels[key] = chance.choice(wordings).format(verb=verb, noun=noun, id=key), f"{verb} {noun}"
        for attempt in range(RUNS_PER_TASK):
            passes = chance.random() < 0.6
            tools = (
                ["read_manual"] * (chance.random() < 0.2)
                + [f"get_{noun}"]
                + [f"check_{verb}"] * passes
                + [f"{verb}_{noun}"]
            )
            steps = [Step(action=f'{tool}({{"id": "{key}"}})', observation="done") for tool in tools]
            runs.append(Run(instruction=instruction, id=f"{key}-{attempt}", task_id=key, steps=steps, success=passes))
    return runs, labels


def timed(count: int, embedder: EmbedderSettings) -> tuple[float, float, int, float]:
    runs, labels = synthetic_runs(count)
    with tempfile.TemporaryDirectory() as warm, tempfile.TemporaryDirectory() as home:
        # Imports and loading the embedder cost the same at any size, and would flatter the ratio.
        consolidate(open_workspace(warm, runs[:80], embedder), None)
        workspace = open_workspace(home, runs, embedder)
        start = time.perf_counter()
        library = consolidate(workspace, None).library
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return (
        seconds,
        peak,
        len(library.priors),
        agreement(library, labels, {run.task_id or "" for run in runs if run.passed})[0],
    )


def scale(sizes: Sequence[int] = (5_000, 50_000), embedder: EmbedderSettings | None = None) -> None:
    print("\n## `consolidate` at scale\n")
    print(f"Synthetic runs of {PROCEDURES} procedures, {RUNS_PER_TASK} a task, none embedded before.\n")
    print("| Runs | Seconds | Times the first | Peak GB | Families | ARI |\n|---|---|---|---|---|---|")
    first = 0.0
    for count in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # Its own process, for its own peak memory.
            seconds, peak, families, ari = process.submit(timed, count, embedder or EmbedderSettings()).result()
        first = first or seconds
        print(f"| {count} | {seconds:.1f} | {seconds / first:.1f} | {peak:.2f} | {families} | {ari:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--embedder", default=EmbedderSettings().name)
    parser.add_argument("--query-prefix", default="")
    parser.add_argument("--scale", type=int, nargs="*", metavar="RUNS", help="time these sizes instead (5000 50000)")
    options = parser.parse_args()
    chosen = EmbedderSettings(name=options.embedder, query_prefix=options.query_prefix)
    if options.scale is None:
        main(options.data, chosen)
    else:
        scale(options.scale or (5_000, 50_000), chosen)
