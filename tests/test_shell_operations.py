"""What a command does and what its values are, whether it worked, and the priors that follow from those."""

import pytest
from test_writers import library_of, run

from glow.actions import parse
from glow.actions.refusals import is_outage, is_refusal
from glow.distill.traces import own_failures
from glow.records import Step


def bash(line):
    return Step.call_text("Bash", {"command": line})


def steps_of(prior):
    return [step.render() for step in prior.blocks.steps]


@pytest.mark.parametrize(
    ("line", "operation", "values"),
    [
        ("mvn test", "mvn test", []),
        ("mvn -q -pl core clean deploy -DskipTests", "mvn clean deploy", ["core"]),
        ("./gradlew :app:assembleDebug --tests Smoke", "gradlew :app:assembleDebug", ["Smoke"]),
        ("pnpm --filter web test:e2e", "pnpm test:e2e", ["web"]),
        ("pnpm add left-pad", "pnpm add", ["left-pad"]),
        ("npm run -s lint -- --fix", "npm run lint", []),
        ("mise run test:ci", "mise run test:ci", []),
        ("mise exec node@22 -- npm test", "mise exec npm test", ["node@22"]),
        ("go mod tidy", "go mod tidy", []),
        ("go test -race ./...", "go test", ["./..."]),
        ("cargo +nightly fmt", "cargo fmt", []),
        ("uv run ty check", "uv run ty check", []),
        ("uv run --with httpx pytest -q api", "uv run pytest", ["httpx", "api"]),
        ("uv run python -m pip install rich", "uv run python pip install", ["rich"]),
        ("uv run tools/seed.py", "uv run", ["tools/seed.py"]),
        ("uv tool install rich", "uv tool install", ["rich"]),
        ("npx -y vitest@2 run", "npx vitest run", []),
        ("bundle exec rake db:migrate", "bundle exec rake db:migrate", []),
        ("python manage.py migrate shop", "python manage.py migrate", ["manage.py", "shop"]),
        ("timeout 60 git -C app stash pop", "git stash pop", ["app"]),
        ("git checkout test", "git checkout", ["test"]),
        ("docker compose -f ci.yml down", "docker compose down", ["ci.yml"]),
        ("docker run ubuntu", "docker run", ["ubuntu"]),
        ("gh pr create --fill", "gh pr create", []),
        ("aws s3 cp a.txt s3://b", "aws s3 cp", ["a.txt", "s3://b"]),
        ("shipit deploy staging", "shipit deploy", ["staging"]),
        ("service nginx restart", "service restart", ["nginx"]),
        ("snapshotter orders", "snapshotter", ["orders"]),
        ("./tests/runtests.py queries", "runtests.py", ["queries"]),
        ("cmake -DBOARD=alder -DLTO=ON", "cmake", ["alder"]),
        ("env", "env", []),
    ],
)
def test_subcommands_and_tasks_are_the_operation_and_the_other_words_its_values(line, operation, values):
    action = parse(bash(line))
    assert (action.operation, [slot.value for slot in action.slots]) == (operation, values)


def test_a_bare_line_is_a_command_unless_it_may_be_english():
    assert [parse(line).operation for line in ("mvn test", "mvn deploy", "just test")] == [
        "mvn test",
        "mvn deploy",
        "just test",
    ]
    assert all(parse(line).is_plain_words for line in ("go up", "mix flour with water", "rake leaves"))
    assert parse("src/\n├── agents/\n└── main.py").is_speech


@pytest.mark.parametrize(
    "form",
    [
        "cmake -DBOARD={} ..",
        "cmake -D BOARD={} ..",
        "cmake -DBOARD:STRING={} ..",
        "make BOARD={} all",
        "BOARD={} make all",
        "env BOARD='{}' make all",
        "export BOARD={} && make all",
    ],
)
def test_a_setting_that_differs_by_task_is_a_slot_with_its_name(tmp_path, form):
    runs = [
        run(f"Build the firmware for {board}", (form.format(board), "ok"), ("make flash", "ok"))
        for board in ("alder", "birch", "cedar")
    ]
    (prior,) = library_of(tmp_path, runs).priors
    assert steps_of(prior) == [f"`{form.format('<board>')}`", "`make flash`"]


@pytest.mark.parametrize("program", ["pg_dump", "snapshotter"])
def test_runs_that_differ_in_a_programs_first_word_are_one_family(tmp_path, program):
    names = ["orders", "billing", "wiki", "forum", "mail", "stock"]
    runs = [run(f"Back up the {n} database", (bash(f"{program} {n}"), ""), (bash(f"gzip {n}.sql"), "")) for n in names]
    (prior,) = library_of(tmp_path, runs).priors
    assert (len(prior.members), steps_of(prior)) == (6, [f"`{program} <name>`", "`gzip <name>.sql`"])


def test_an_unknown_subcommand_that_no_task_names_still_tells_families_apart(tmp_path):
    runs = [
        run(f"{asked} shelf {n}", (bash(f"shelfctl {word} --id {n}"), "ok"), (bash("git push"), "ok"))
        for asked, word in (("Empty", "zap"), ("Fill", "stuff"))
        for n in (11, 22, 33)
    ]
    firsts = sorted(steps_of(prior)[0] for prior in library_of(tmp_path, runs).priors)
    assert firsts == ["`shelfctl stuff --id <id>`", "`shelfctl zap --id <id>`"]


def test_the_commands_that_most_runs_share_are_kept_whole(tmp_path):
    def mend(name, tested):
        lines = [f"uv run pytest {tested}", "uv run ty check", f"uv run tidy {name}"]
        return run(f"Check the {name} module", *((bash(line), "Failed: 0, Passed: 12") for line in lines))

    runs = [*(mend(name, "spec/unit") for name in ("cart", "users", "prices")), mend("mail", "spec/smtp")]
    (prior,) = library_of(tmp_path, runs).priors
    assert steps_of(prior) == ["`uv run pytest spec/unit`", "`uv run ty check`", "`uv run tidy <name>`"]


@pytest.mark.parametrize(
    ("said", "refused"),
    [
        ("Failed: 0, Passed: 12", False),
        ("FAILED=0 PASSED=12", False),
        ("Failed tests: 0\nPassed tests: 12", False),
        ("Error count: 0", False),
        ("Invalid: none; timed out: 0", False),
        ("12 passed, 0 not found, 0 timed out", False),
        ("error.log\nserver.log", False),
        ("error.go:12: return nil", False),
        ("Failed: 2, Passed: 10", True),
        ("Failed: 0, Errors: 2", True),
        ("Failed: 0 is no valid id", True),
        ("Error: 0", True),
        ("app.py:3: syntax error", True),
        ("No module named 'utils'", True),
    ],
)
def test_a_word_for_a_fault_is_no_refusal_where_it_reports_none(said, refused):
    assert is_refusal(said) == refused


@pytest.mark.parametrize(
    ("said", "outage"),
    [
        ("ModuleNotFoundError: No module named 'utils'", False),
        ("Traceback (most recent call last):\n  File \"a.py\", line 1\nImportError: No module named 'app.db'", False),
        ("Error: Test timed out in 5000ms.", False),
        ("AssertionError: the rate limit was not applied", False),
        ("Error: user 7: not found", False),
        ("/usr/bin/python3: No module named black", True),
        ("ModuleNotFoundError: No module named 'pytest'", True),
        ("sh: 1: jq: not found", True),
        ("Error: connection refused", True),
    ],
)
def test_a_fault_of_the_agents_own_work_is_no_outage(said, outage):
    failed = [run("Mend it", ("python a.py", said), success=False), run("Mend it", success=False, feedback=said)]
    assert is_refusal(said) and is_outage(said) == outage
    assert own_failures(failed) == ([] if outage else failed)


def test_an_outage_that_the_run_got_past_does_not_excuse_its_failure():
    lost = ("git pull", "fatal: could not resolve host")
    went_on = [run("Mend it", lost, (line, ""), success=False) for line in ("git pull", "sed -i s/a/b/ a.py")]
    assert own_failures([*went_on, run("Mend it", lost, ("ls", "a.py"), success=False)]) == went_on


def test_a_commit_whose_message_comes_from_a_here_document_is_taught(tmp_path):
    def commit(message):
        steps = [("cat NOTES", "To see the log, run `cat build.log`, or just `cat`."), ("git add -u", "")]
        line = f"git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
        return run(f"Commit the {message}", *((bash(a), said) for a, said in [*steps, (line, "1 file")]), success=None)

    (prior,) = library_of(tmp_path, [commit("new logo"), commit("price list")]).priors
    assert steps_of(prior)[-1].startswith("`git commit -m")
