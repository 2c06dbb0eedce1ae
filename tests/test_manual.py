"""The user's manual, followed page by page. Its agents are simulated, and its logs and its repository are made up."""

import shutil
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
from endpoint import Endpoint
from manual import Reader, examples
from test_repository_tasks import CODE, MESSAGE, NEW_TEST, RIGHT, TESTS, commit, git, start
from transcripts import claude, lines, result, use, write

import glow

DOCS = Path(__file__).parents[1] / "docs"
MANUAL = sorted(page.name for page in DOCS.glob("*.md") if page.name != "benchmarks.md")
MOST_WORDS = 12_000
STARTS_AFTER = {
    "coding-logs.md": None,
    "coding-checks.md": "coding-logs.md",
    "first-library.md": None,
    "your-agent.md": None,
    "recorded-runs.md": None,
    "measuring.md": "first-library.md",
    "using-priors.md": "first-library.md",
    "changing.md": "first-library.md",
    "serving.md": None,
    "dashboard.md": "first-library.md",
    "live-traffic.md": "first-library.md",
}


def make_coding_work(home):
    """A repository, and eight conversations with Claude Code in it."""
    start()
    commit(MESSAGE, {CODE: RIGHT, TESTS: NEW_TEST})
    git("remote", "add", "origin", "https://github.com/acme/shop.git")
    shop = home / "code/shop"
    shop.parent.mkdir()
    Path("repo").rename(shop)
    missing = "Exit code 1\nModuleNotFoundError: No module named 'shop.schema'"
    for day, part in enumerate(["cart", "menu", "search", "invoice", "login", "basket", "coupon", "receipt"], 1):
        rule = " Never add a dependency without asking." * (day == 1)
        calls = [("pytest -q", missing), ("make schema", "Wrote schema.py")] * (day % 3 != 0)
        turns = [("user", f"The {part} page is broken, please mend it.{rule}")]
        for number, (command, output) in enumerate([*calls, ("pytest -q", "2 passed"), ("ruff check .", "Passed")]):
            answer = [result(f"c{number}", output)[0] | {"is_error": output == missing}]
            turns += [("assistant", use(f"c{number}", command=command)), ("user", answer)]
        records = [
            claude(f"{day}-{number}", *turn, part, cwd=str(shop), timestamp=f"2026-03-0{day}T10:00:{number:02}Z")
            for number, turn in enumerate([*turns, ("assistant", "It is mended.")])
        ]
        write(home / f".claude/projects/shop/{part}.jsonl", lines(*records))
    skill = "---\nname: release-notes\ndescription: Write the notes for a release.\n---\n1. List the merged changes.\n"
    write(home / ".claude/skills/release-notes/SKILL.md", skill)
    write(home / "bin/claude", "#!/bin/sh\nexit 1\n").chmod(0o755)  # The pages only price its runs.


@contextmanager
def reader_in(home):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as held:
        (home / "work").mkdir(exist_ok=True)
        patch.chdir(home / "work")
        patch.syspath_prepend(home / "work")
        patch.setenv("PATH", f"{home / 'bin'}:{Path(sys.executable).parent}", prepend=":")
        places = {"CLAUDE_CONFIG_DIR": ".claude", "XDG_STATE_HOME": "state", "XDG_DATA_HOME": "data"}
        for name, folder in places.items():
            patch.setenv(name, str(home / folder))
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.setattr(glow, "Client", partial(glow.Client, timeout=60))  # For a loaded machine.
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("OPENAI_BASE_URL", held.enter_context(Endpoint("HAR")).url)
        patch.setenv("OPENAI_API_KEY", "any")
        patch.delitem(sys.modules, "agent", raising=False)
        held.callback(sys.modules.pop, "agent", None)
        yield Reader(home, patch, held)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """Gives the home folder as a page leaves it. Each page is followed once."""
    homes = {}

    def follow(page):
        if page not in homes:
            home = tmp_path_factory.mktemp("reader")
            if earlier := STARTS_AFTER[page]:
                shutil.copytree(follow(earlier), home, dirs_exist_ok=True)
            with reader_in(home) as reader:
                if page == "coding-logs.md":
                    make_coding_work(home)
                if page == "serving.md":
                    shutil.copytree(DOCS.parent / "library", home / "glow/library")
                reader.follow((DOCS / page).read_text())
            homes[page] = home
        return homes[page]

    return follow


@pytest.mark.parametrize("page", STARTS_AFTER)
def test_a_page_prints_what_it_shows(page, followed):
    followed(page)


def test_the_manual_is_short():
    assert sum(len((DOCS / page).read_text().split()) for page in MANUAL) <= MOST_WORDS


@pytest.mark.parametrize("page", STARTS_AFTER)
def test_a_page_opens_with_an_example_and_its_output(page):
    opening = (DOCS / page).read_text().partition("\n## ")[0]
    assert any(example.shown for example in examples(opening))


def test_a_page_that_shows_other_output_fails(tmp_path):
    with reader_in(tmp_path) as reader:
        reader.follow("```console\n$ echo one two three\none ... three\n```\n")
        for wrong in ("console\n$ echo one\ntwo", "console\n$ false", "python\nprint(1)\n```\n\n```text\n2", "sh\nls"):
            with pytest.raises(AssertionError):
                reader.follow(f"```{wrong}\n```\n")
