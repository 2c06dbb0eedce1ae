"""Uses an installed GLoW as a newcomer would. `scripts/wheel` runs it in a clean environment and an empty folder."""

import argparse
import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

AGENT = ("--agent", "python agent.py")
ASKED = "Make the shelf label for 'juniper'."
STOCK = "How many units of the item rope are in stock in total?"
STOCK_IN_SPANISH = "¿Cuántas unidades del artículo cuerda hay en total en el almacén?"
SKILL = "---\nname: bake\ndescription: Bake a loaf of sourdough bread\n---\n1. Feed the starter.\n"
BESIDE_THE_SOURCE = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
COPIED_PLUGIN = "glow/execution/task_tests/pytest_plugin.py"
"""It runs only as a copy beside its settings, in a task's own Python."""
NOT_PYTHON = {
    "glow/py.typed",
    "glow/distill/prompts/prior.jinja",
    "glow/evaluate/templates/report.html",
    "glow/evaluate/templates/runs.html",
    "glow_server/py.typed",
    "glow_server/static/index.html",
}


def expect(holds: object, claim: str, found: object) -> None:
    if not holds:
        sys.exit(f"FAILED  {claim}\n{found}")
    print(f"ok      {claim}", flush=True)


def run(*words: str, code: int = 0, given: str = "") -> subprocess.CompletedProcess[str]:
    done = subprocess.run(words, input=given, capture_output=True, text=True, timeout=1800)
    if done.returncode != code:
        sys.exit(f"FAILED  {shlex.join(words)} ended with {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def installed() -> set[str]:
    names = map(str, metadata.files("skillglow") or [])
    return {name for name in names if not re.match(r"skillglow-.*\.dist-info/|.*/bin/glow$", name)}


def check_files(root: Path, sdist: Path | None) -> None:
    paths = (path for folder in ("glow", "server/glow_server") for path in (root / folder).rglob("*") if path.is_file())
    names = (path.relative_to(root).as_posix() for path in paths)
    source = {name for name in names if not re.search(r"/\.|/__pycache__/", name)}
    odd = installed() ^ ({name.removeprefix("server/") for name in source} | NOT_PYTHON)
    expect(not odd, "glow and glow_server are installed whole, and nothing else is", sorted(odd))
    if sdist:
        with tarfile.open(sdist) as archive:
            odd = {name.partition("/")[2] for name in archive.getnames()} ^ (source | BESIDE_THE_SOURCE)
        expect(not odd, "the sdist holds the source, and nothing private", sorted(odd))


def check_size(megabytes: int) -> None:
    size = sum(path.lstat().st_size for path in Path(sys.prefix).rglob("*") if not path.is_dir()) / 1e6
    expect(size <= megabytes, f"the install for serving is {size:.0f} MB", f"It may be {megabytes} MB at most.")


def check_replica(root: Path) -> None:
    """The install for serving, on a copy of the demo's library that has no index."""
    heavy = [name for name in ("torch", "sklearn", "faiss") if find_spec(name)]
    expect(not heavy, "it has no torch, scikit-learn or FAISS", heavy)
    shutil.copytree(root / "library", "library")
    Path("bake.md").write_text(SKILL, encoding="utf-8")
    run("glow", "import", "bake.md")
    run("glow", "commit", "--unverified")
    check_serving(root, STOCK, "'rope'")
    run("glow", "doctor")
    run("glow", "init")
    many_rows = "import numpy, glow.recall.neighbours as n; n.partition(numpy.ones((5000, 8), 'float32'))"
    needing = {
        "learn": run("glow", "learn", "tasks.jsonl", *AGENT, code=1),
        "mcp": run("glow", "mcp", code=1),
        "large": run("python", "-c", many_rows, code=1),
        "multilingual": run("glow", "recall", STOCK_IN_SPANISH),
    }
    for extra, done in needing.items():
        expect(f"[{extra}]: run `" in done.stderr, f"without the {extra} extra, a command is named", done.stderr)


def check_languages(root: Path) -> None:
    expect(not find_spec("torch"), "the whole install has no torch", "It was installed.")
    shutil.copytree(root / "library", "demo/library")
    answer = json.loads(run("env", "GLOW_HOME=demo", "glow", "recall", STOCK_IN_SPANISH, "--json").stdout)
    expect("stock" in (answer["name"] or ""), "a request in another language gets the right prior", answer)


def check_extras() -> None:
    needing = {
        "embedders": ("env", "GLOW_EMBEDDER__ONNX=none", "glow", "recall", ASKED),
        "local": ("env", "GLOW_AGENT__MODEL=local:any", "glow", "eval", "holdout.jsonl", "--agent", "chat"),
        "dask": ("glow", "eval", "holdout.jsonl", *AGENT, "--scheduler", "inproc://none"),
    }
    for extra, words in needing.items():
        said = run(*words, code=1).stderr
        named = re.search(rf"\[{extra}\]: run `(.*)`", said)
        expect(named, f"without the {extra} extra, a command is named", said)
        run(*shlex.split(named[1]))
        plan = run("pip", "install", "--dry-run", "--no-index", f"skillglow[{extra}]").stdout
        expect("Would install" not in plan, f"that command installs all of the {extra} extra", plan)


def check_imports() -> None:
    """With the extras in place. Most imports are lazy, so that no one command meets them all."""
    # Whoever has a client or a model to wrap has these already, and spans are optional, so no command names them.
    run("pip", "install", "skillglow[langgraph,openai,otel]")
    imported = set()
    for name in sorted(installed()):
        if name.endswith(".py") and name != COPIED_PLUGIN:
            module = import_module(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
            for node in ast.walk(ast.parse(Path(module.__file__).read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom):
                    imported.add(node.module)
    outside = {name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names}
    for name in outside:
        import_module(name)
    declared = {metadata.distribution(re.match(r"[\w-]+", line)[0]).name for line in runtime_requirements()}
    owners = metadata.packages_distributions()
    odd = {name for name in outside if not {"skillglow", *declared} & set(owners[name.partition(".")[0]])}
    expect(not odd, "every module imports, and needs only what is declared", sorted(odd))


def runtime_requirements() -> list[str]:
    return [
        line for line in metadata.requires("skillglow") if not re.search("extra == .(dev|alfworld|textworld)", line)
    ]


def check_learning() -> None:
    learnt = json.loads(run("glow", "learn", "tasks.jsonl", *AGENT, "--rounds", "1", "--json").stdout)
    expect(learnt["version"] == 1, "learn commits a version for the sample's simulated agent", learnt)
    arms = json.loads(run("glow", "eval", "holdout.jsonl", *AGENT, "--report", "report.html", "--json").stdout)["arms"]
    expect(arms["prior"]["lift"] > 0, "eval finds a lift", arms)
    report = Path("report.html").read_text(encoding="utf-8")
    expect("</html>" in report, "eval writes its report", report)


def check_logs() -> None:
    """From a made-up conversation with Claude Code to the hook that it would run."""
    project, home = Path("shop").absolute(), Path("from-logs").absolute()
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest -q"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "2 passed"}
    for folder in (project, home, home / "logs"):
        folder.mkdir()
    for part in ("cart", "menu", "search"):
        turns = [("user", f"The {part} page is broken, please mend it."), ("assistant", [call]), ("user", [result])]
        about = {"sessionId": part, "cwd": str(project), "timestamp": "2026-03-01T10:00:00Z"}
        records = (
            about | {"type": role, "uuid": f"{part}-{number}", "message": {"role": role, "content": content}}
            for number, (role, content) in enumerate(turns)
        )
        (home / "logs" / f"{part}.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    there = ("env", "-C", str(home), f"CLAUDE_CONFIG_DIR={home / 'claude'}", "glow")
    for words in (("ingest", "logs"), ("consolidate",), ("review", "--keep-rest", "--install")):
        run(*there, *words)
    settings = json.loads((home / "claude/settings.json").read_text(encoding="utf-8"))
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "Add a field.", "cwd": str(project), "session_id": "new"}
    hooked = run("sh", "-c", settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"], given=json.dumps(event))
    expect("pytest -q" in hooked.stdout, "the installed hook gives a project the command that its logs show", hooked)


def check_serving(root: Path, asked: str, wanted: str) -> None:
    fetch = build_opener(ProxyHandler({})).open
    with subprocess.Popen(["glow", "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            announced = server.stdout.readline()
            expect(announced, "serve starts", "It ended without giving its address.")
            url = json.loads(announced)["url"]
            body = json.dumps({"instruction": asked}).encode()
            asking = Request(f"{url}/v1/recall", body, {"Content-Type": "application/json"})
            answer = json.load(fetch(asking, timeout=120))
            expect(wanted in answer["context"], "a recall over HTTP gives the right prior", answer)
            client = "import glow, sys; print(glow.Client(sys.argv[1], timeout=120).recall(sys.argv[2]).context)"
            said = run("python", "-c", client, url, asked).stdout
            expect(wanted in said, "so does the client", said)
            event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": asked})
            hooked = run("glow", "hook", "--url", url, "--timeout", "120", given=event)
            expect(wanted in hooked.stdout, "so does the hook", hooked)
            for route, name in (("/", "index.html"), ("/static/main.js", "main.js")):
                sent = fetch(url + route, timeout=120).read()
                same = sent == (root / "server/glow_server/static" / name).read_bytes()
                expect(same, f"the dashboard's {name} is served", sent)
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="The source that was installed.")
    parser.add_argument("--sdist", type=Path)
    parser.add_argument("--serving", action="store_true", help="It is the install for serving.")
    parser.add_argument("--megabytes", type=int, help="The most that the environment's files may hold.")
    options = parser.parse_args()
    os.environ["HF_ASSETS_CACHE"] = str(Path("assets").absolute())  # So that no earlier conversion is found.
    if options.megabytes:
        check_size(options.megabytes)
    check_files(options.root, options.sdist)
    if options.serving:
        check_replica(options.root)
    else:
        run("glow", "init")
        check_learning()
        check_logs()
        check_serving(options.root, ASKED, "shorten")
        check_languages(options.root)
        check_extras()
        check_imports()
