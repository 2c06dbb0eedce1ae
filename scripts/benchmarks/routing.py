"""Routing on public data: GLoW's router beside the paper's rule and nearest-member cosine.

python scripts/benchmarks/routing.py DATA [--embedder NAME --query-prefix P] [--scale | --logs]
"""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

from glow.config import EmbedderSettings, Settings
from glow.models.embedders import CachedEmbedder, Embedder, open_embedder
from glow.procedure import Procedure
from glow.recall.recaller import Recaller
from glow.records import Library, Member, Prior, Run, Version
from glow.store.evidence import Evidence
from glow.workflows.consolidate import consolidate
from glow.workspace import Workspace

Query = tuple[str, str | None]
"""An instruction and its label; None where the library has no family for it."""
Split = tuple[list[Run], list[Query]]

METHODS = ("GLoW", "Paper's rule", "Nearest member", "Nearest member, never abstaining")
SHARES = ("Right", "Wrong", "Unknown kind served", "Off-topic served")
DRAWS = 5


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def by_family(runs: Iterable[Run]) -> dict[str, list[Run]]:
    families = defaultdict(list)
    for run in runs:
        families[str(run.family)].append(run)
    return families


def goals(data: Path, name: str) -> Split:
    members = read(data / name / "members.jsonl")
    runs = [Run(instruction=row["instruction"], family=row["label"], success=True) for row in members]
    return runs, [(row["instruction"], row["label"]) for row in read(data / name / "queries.jsonl")]


def alfred(data: Path) -> list[Split]:
    runs, queries = goals(data, "alfred")
    draws = [random.Random(seed) for seed in range(DRAWS)]
    return [([run for own in by_family(runs).values() for run in draw.sample(own, 30)], queries) for draw in draws]


def demonstrations(data: Path) -> list[Run]:
    labels = {row["task_id"]: row["label"] for row in read(data / "geoquery/labels.jsonl")}
    return [Run(**row, family=labels[row["task_id"]]) for row in read(data / "geoquery/demonstrations.jsonl")]


def hold_out(runs: list[Run], held: list[Run]) -> Split:
    known = {run.family for run in runs}
    return runs, [(run.instruction, run.family if run.family in known else None) for run in held]


def geoquery(data: Path) -> list[Split]:
    """Each fifth of the demonstrations against a library of the rest."""
    runs = demonstrations(data)
    random.Random(1).shuffle(runs)
    return [hold_out([r for n, r in enumerate(runs) if n % DRAWS != fold], runs[fold::DRAWS]) for fold in range(DRAWS)]


def small_libraries(data: Path) -> list[Split]:
    """Six GeoQuery families of 1 to 4 members, asked their other questions and those of three absent families."""
    families = [own for own in by_family(demonstrations(data)).values() if len(own) >= 8]
    splits = []
    for draw in (random.Random(seed) for seed in range(4 * DRAWS)):
        drawn = [draw.sample(own, 8) for own in draw.sample(families, 9)]
        members = [run for own in drawn[:6] for run in own[: draw.randint(1, 4)]]
        splits.append(hold_out(members, [run for own in drawn for run in own[4:]]))
    return splits


def in_log(instruction: str, seed: int) -> str:
    """The instruction at the start, middle or end of a made-up log of about 100 kB."""
    draw = random.Random(seed)
    events = ["connection reset by peer", "retrying order sync", "cache miss for product page", "user session ended"]
    lines = [
        f"10:{n % 60:02} WARN worker-{n % 7} {draw.choice(events)} id={draw.getrandbits(96):x}" for n in range(1400)
    ]
    lines.insert(seed % 3 * len(lines) // 2, instruction)
    return "\n".join(lines)


def plain_library(runs: Iterable[Run]) -> Library:
    """A prior for each family that only repeats its first instruction, so that timing leaves the writers out."""
    return Library(
        priors=[
            Prior(
                family=family,
                name=family,
                when=own[0].instruction,
                text=Procedure(when=own[0].instruction).render(),
                members=[Member(task_id=run.task, task_hash=run.task, instruction=run.instruction) for run in own],
            )
            for family, own in by_family(runs).items()
        ]
    )


def route(runs: list[Run], asked: list[str], settings: Settings, embedder: Embedder) -> list[list[str | None]]:
    """For each of METHODS, the label that it serves for each instruction."""
    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(home)
        workspace.settings, workspace.embedder = settings, embedder
        workspace.evidence.add_runs(runs)
        version = Version(library=consolidate(workspace, None).library)
        served = [
            [answer.name for answer in Recaller(version, embedder, method, Path(home)).recall(asked)]
            for method in (settings, settings.with_paper_method())
        ]
    prefix = settings.embedder.query_prefix
    members = embedder.embed([prefix + run.instruction for run in runs])
    cosines = embedder.embed([prefix + text for text in asked]) @ members.T
    for floor in (settings.recall.threshold, -1):
        served.append([runs[row.argmax()].family if row.max() >= floor else None for row in cosines])
    return served


def measure(
    splits: list[Split], off_topic: list[str], settings: Settings, embedder: Embedder
) -> dict[str, list[float]]:
    """For each method, means over the splits: right, wrong, unknown served and off-topic served."""
    shares = defaultdict(list)
    for runs, queries in splits:
        asked = [text for text, _ in queries] + off_topic
        for method, served in zip(METHODS, route(runs, asked, settings, embedder), strict=True):
            pairs = [(label, got) for (_, label), got in zip(queries, served, strict=False)]
            shares[method].append(
                [
                    mean(got == label for label, got in pairs if label),
                    mean(got not in (label, None) for label, got in pairs if label),
                    mean(got is not None for label, got in pairs if not label),
                    mean(got is not None for got in served[len(queries) :]),
                ]
            )
    return {method: [mean(column) for column in zip(*rows, strict=True)] for method, rows in shares.items()}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def accuracy(data: Path, settings: Settings, embedder: Embedder) -> str:
    off_topic = [row["instruction"] for row in read(data / "offtopic.jsonl")]
    sets = {
        "ALFRED, 30 members, 5 draws": alfred(data),
        "WebArena, 3 members": [goals(data, "webarena")],
        "GeoQuery, 5 folds": geoquery(data),
        "GeoQuery, 6 small families, 20 draws": small_libraries(data),
    }
    rows = [
        [name, method, *(f"{share:.1%}" for share in shares)]
        for name, splits in sets.items()
        for method, shares in measure(splits, off_topic, settings, embedder).items()
    ]
    return table(["Set", "Method", *SHARES], rows)


def long_instructions(data: Path, settings: Settings, embedder: Embedder) -> str:
    """Every third WebArena query and off-topic request, each inside a log."""
    members, queries = goals(data, "webarena")
    buried = [(in_log(text, n), label) for n, (text, label) in enumerate(queries[::3])]
    off_topic = [in_log(row["instruction"], n) for n, row in enumerate(read(data / "offtopic.jsonl")[::3])]
    shares = measure([(members, buried)], off_topic, settings, embedder)
    return table(["Inside 100 kB logs", *SHARES], [[name, *map("{:.1%}".format, shares[name])] for name in METHODS])


def made_up_family(number: int) -> list[Run]:
    """Three wordings of one of 15,625 requests, many of them a word apart: a hard case for the index."""
    verbs = "count list delete export archive rename merge audit approve copy sort tag print restore verify"
    verbs += " encrypt share reopen assign translate compress schedule price flag summarise"
    kinds = "overdue draft largest oldest shared unpaid private duplicate recent empty foreign urgent signed"
    kinds += " rejected weekly damaged missing public expired internal smallest pending manual seasonal locked"
    things = "invoices tickets orders photos contracts servers branches emails shipments patients courses"
    things += (
        " flights recipes sensors payments reviews meetings accounts reports vehicles songs maps leases jobs books"
    )
    place = number * 7919 % 25**3
    verb, kind, thing = (part.split()[place // 25**n % 25] for n, part in enumerate([verbs, kinds, things]))
    owners = random.Random(number).sample(["Maria", "Chen", "Oslo", "Acme", "Lima", "Ivan", "Priya", "Cairo"], 4)
    forms = [
        "{} the {} {} of {}",
        "Please {} all {} {} for {}",
        "I need to {} {} {} from {}",
        "Can you {} {} {} at {}?",
    ]
    return [
        Run(instruction=form.format(verb, kind, thing, owner), family=f"{verb}-{kind}-{thing}")
        for form, owner in zip(forms, owners, strict=True)
    ]


def scale(settings: Settings, sizes: Sequence[int] = (10, 10_000), queries: int = 300) -> str:
    """Single recalls, embedding included. The sizes take turns, so that a busy machine slows them alike."""
    embedder = open_embedder(settings)
    embedder.embed(["Load the model before the clock starts."])
    libraries, builds = [], []
    with tempfile.TemporaryDirectory() as home:
        for size in sizes:
            families = [made_up_family(number) for number in range(size)]
            version = Version(library=plain_library(run for own in families for run in own[:3]))
            recaller = Recaller(version, embedder, settings, Path(home))
            start = time.perf_counter()
            recaller.prepare()
            builds.append(time.perf_counter() - start)
            libraries.append((recaller, [own[3] for own in random.Random(0).choices(families, k=queries)]))
    seconds: list[list[float]] = [[] for _ in sizes]
    right = [0] * len(sizes)
    for turn in range(queries):
        for n, (recaller, asked) in enumerate(libraries):
            start = time.perf_counter()
            (answer,) = recaller.recall([asked[turn].instruction])
            seconds[n].append(time.perf_counter() - start)
            right[n] += answer.name == asked[turn].family
    latencies = [median(times) for times in seconds]
    rows = [
        [
            f"{size:,}",
            f"{build:.1f} s",
            f"{latency * 1000:.1f} ms",
            f"{latency / latencies[0]:.2f}",
            f"{hits / queries:.1%}",
        ]
        for size, build, latency, hits in zip(sizes, builds, latencies, right, strict=True)
    ]
    return table(["Made-up families", "Index build", "Median recall", "Times the first", "Right"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds alfred/, webarena/, geoquery/, offtopic.jsonl")
    parser.add_argument("--embedder", default=EmbedderSettings().name)
    parser.add_argument("--query-prefix", default="")
    parser.add_argument("--scale", action="store_true", help="measure latency and build time instead of accuracy")
    parser.add_argument("--logs", action="store_true", help="measure accuracy on requests inside long logs")
    parser.add_argument("--cache", type=Path, help="a folder that keeps embeddings from one run to the next")
    options = parser.parse_args()
    if not options.scale and not (options.data / "offtopic.jsonl").is_file():
        parser.error(f"{options.data} is not the data folder: it has no offtopic.jsonl")
    settings = Settings(embedder=EmbedderSettings(name=options.embedder, query_prefix=options.query_prefix))
    print(f"Embedder: {options.embedder}\n")
    if options.scale:
        print(scale(settings))
        return
    with tempfile.TemporaryDirectory() as scratch:
        embedder = CachedEmbedder(open_embedder(settings), Evidence(options.cache or Path(scratch)).shelf("vectors"))
        print((long_instructions if options.logs else accuracy)(options.data, settings, embedder))


if __name__ == "__main__":
    main()
