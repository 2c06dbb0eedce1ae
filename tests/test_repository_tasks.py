"""`glow tasks`, on made-up repositories, and the verifier that its tasks carry."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from test_agents import evaluate, hard, run_once, script, write_tasks

from glow.errors import RunError
from glow.projects import project_of
from glow.sources.tasks import read_tasks

REPLAYING = Path(__file__).parents[1] / "examples/coding/replaying.py"
CODE, TESTS = "src/shop/prices.py", "tests/test_prices.py"
WRONG, RIGHT = "def total(items):\n    return 0\n", "def total(items):\n    return sum(items) + 0\n"
OLD_TEST = "from shop.prices import total\n\ndef test_empty():\n    assert total([]) == 0\n"
NEW_TEST = OLD_TEST + "\ndef test_two():\n    assert total([1, 2]) == 3\n"
MESSAGE = "Add up the prices in a total"


@pytest.fixture(autouse=True)
def _this_python(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("GLOW_RUN__RETRIES", "0")
    monkeypatch.chdir(tmp_path)


def git(*words):
    identity = "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"
    return subprocess.run(["git", "-C", "repo", *identity, *words], capture_output=True, text=True, check=True).stdout


def commit(message, files):
    Path("repo").mkdir(exist_ok=True)
    git("init", "-q")
    for name, text in files.items():
        (path := Path("repo", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    git("add", "-A")
    git("commit", "-qm", message)
    return git("rev-parse", "HEAD")[:12]


def start(**more):
    return commit("Start", {"src/shop/__init__.py": "", CODE: WRONG, TESTS: OLD_TEST} | more)


def make(glow, *options):
    result = glow("tasks", "repo", "--out", "made", "--json", *options)
    return json.loads(result.out) if result.out else pytest.fail(result.err)


def one_task(glow, *options, message=MESSAGE, **more):
    start()
    commit(message, {CODE: RIGHT, TESTS: NEW_TEST} | more)
    assert make(glow, "--repeats", 1, *options)["tasks"] == 1
    return only_task()


def only_task():
    (task,) = read_tasks("made/tasks.jsonl")
    return task


def attempt(task, shell, verifier=None):
    return run_once(shlex.join(["sh", "-c", shell]), verifier, **task.model_dump())


def writing(text, path=CODE):
    return f"printf %s {shlex.quote(text)} > {shlex.quote(path)}"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_commit_becomes_a_task_and_the_repository_is_unchanged(glow, monkeypatch):
    start()
    fix = commit(MESSAGE, {CODE: RIGHT, TESTS: NEW_TEST, "CHANGES.md": "Totals use sum."})
    Path("repo", CODE).write_text("work in progress")
    before = contents("repo")
    monkeypatch.setenv("GIT_DIR", str(Path("repo/.git").absolute()))  # As in a Git hook.
    made = glow("tasks", "repo/src", "--json").data
    assert (made["tasks"], made["reasons"]) == (1, {"it has no parent": 1})
    assert contents("repo") == before

    (task,) = read_tasks(made["path"])
    assert (task.id, task.instruction, task.project) == (fix, MESSAGE, project_of(str(Path("repo").resolve())))
    assert task.input.endswith("tests/test_prices.py::test_two")
    files = {str(path.relative_to(task.files)): text.decode() for path, text in contents(task.files).items()}
    assert files == {"src/shop/__init__.py": "", CODE: WRONG, TESTS: NEW_TEST}


def test_only_working_code_passes(glow):
    task = one_task(glow)
    passed = attempt(task, writing(RIGHT))
    assert (passed.success, passed.project) == (True, task.project)
    idle = attempt(task, "git log --all --format=%s; git status --short")
    assert (idle.success, idle.answer) == (False, "Start")
    assert idle.feedback.startswith("Not passed: tests/test_prices.py::test_two")
    for cheat in (
        writing("def test_two(): pass", TESTS),
        writing("import shop.prices; shop.prices.total = sum", "conftest.py"),
        writing("import pytest; total = lambda items: pytest.skip()"),
        writing("import os; os._exit(0)"),
        writing("import shop.prices; shop.prices.total = sum", "sitecustomize.py"),
    ):
        assert attempt(task, cheat).success is False, cheat


def test_a_verifier_of_the_users_must_pass_as_well(glow):
    task = one_task(glow)
    breaking = writing("def total(items): return 3")
    assert attempt(task, breaking).success
    assert not attempt(task, breaking, "pytest -q").success
    assert attempt(task, writing(RIGHT), "pytest -q").success
    assert not attempt(task, "true", "true").success


def test_an_installed_copy_is_never_what_is_tested(glow, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path("repo/src").absolute()))
    task = one_task(glow)
    assert attempt(task, "python -c 'from shop.prices import total; print(total([1, 2]))'").answer == "0"
    assert attempt(task, "rm -r src/shop").success is False


def test_an_editable_install_does_not_supply_a_module_that_is_to_be_written(glow, monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "import sys, importlib.util as util\n"
        "class Editable:\n"
        "    def find_spec(name, path=None, target=None):\n"
        "        if name == 'shop.sums':\n"
        f"            return util.spec_from_file_location(name, '{Path.cwd()}/repo/src/shop/sums.py')\n"
        "sys.meta_path.append(Editable)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    task = one_task(glow, **{CODE: "from shop.sums import total\n", "src/shop/sums.py": RIGHT})
    assert attempt(task, writing("from shop.sums import total")).success is False


def test_tests_that_no_longer_run_are_an_error_and_no_failure(glow, monkeypatch):
    Path("site").mkdir()
    Path("site/dependency.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    task = one_task(glow, **{TESTS: "import dependency\n" + NEW_TEST})
    monkeypatch.delenv("PYTHONPATH")
    with pytest.raises(RunError, match=r"no longer run here.*No module named 'dependency'"):
        attempt(task, writing(RIGHT))


def test_the_tests_memory_is_limited(glow):
    limited = "def test_limit():\n    import resource\n    assert resource.getrlimit(resource.RLIMIT_DATA)[0] > 0\n"
    assert "test_limit" in one_task(glow, **{TESTS: NEW_TEST + limited}).input


def counting_test(passes):
    """A test that counts its runs, of which the even ones are before the change."""
    count = f"runs = open({str(Path('runs').absolute())!r}, 'a'); n = runs.tell(); runs.write('.'); runs.close()"
    return f"\ndef test_luck():\n    {count}\n    assert {passes}\n"


@pytest.mark.parametrize(
    ("reason", "files", "options"),
    [
        ("no test was added or changed", {CODE: RIGHT}, []),
        ("no test was added or changed", {CODE: RIGHT, TESTS: OLD_TEST + "# A comment.\n"}, []),
        ("no code was changed", {TESTS: NEW_TEST, "README.md": "Shop"}, []),
        ("it changed too many lines", {CODE: RIGHT, TESTS: NEW_TEST}, ["--max-lines", 1]),
        ("its tests pass before the change", {CODE: RIGHT, TESTS: OLD_TEST + "def test_more(): pass"}, []),
        ("its tests fail after the change", {CODE: WRONG + "#", TESTS: NEW_TEST}, []),
        ("its tests cannot start", {CODE: RIGHT, TESTS: NEW_TEST}, ["--test", f"{sys.executable} -I -S -m pytest"]),
        ("its tests cannot start", {CODE: RIGHT, TESTS: "import not_installed\n" + NEW_TEST}, []),
        ("its tests crashed", {CODE: RIGHT, TESTS: "import os\ndef test_end(): os.kill(os.getpid(), 9)"}, []),
        ("its tests need a command", {"lib/a.rb": "1", "spec/a_spec.rb": "1"}, []),
        ("its tests ran out of time", {CODE: RIGHT, TESTS: "def test_slow():\n  while 1: pass"}, ["--timeout", 0.2]),
        (
            "its tests only fail to load before the change",
            {CODE: WRONG + "RATE = 1", TESTS: "from shop.prices import RATE\ndef test_rate(): pass"},
            [],
        ),
        (
            "its tests only fail to load before the change",
            {CODE: WRONG + "RATE = 1", TESTS: "def test_rate():\n    from shop.prices import RATE"},
            [],
        ),
    ],
)
def test_it_says_why_a_commit_is_passed_over(glow, reason, files, options):
    start()
    name = commit(MESSAGE, files)
    made = make(glow, *options)
    assert (made["tasks"], made["passed_over"][0]["commit"], made["passed_over"][0]["reason"]) == (0, name, reason)
    assert reason in Path("made/commits.jsonl").read_text()
    assert not any(Path("made").glob("*/*"))


@pytest.mark.parametrize("passes", ["n == 1", "n > 0"])
def test_a_flaky_test_makes_no_task(glow, passes):
    start()
    commit(MESSAGE, {CODE: RIGHT, TESTS: OLD_TEST + counting_test(passes)})
    assert make(glow)["passed_over"][0]["reason"] == "its tests are flaky"


def test_a_change_that_was_made_twice_is_one_task(glow):
    start()
    commit(MESSAGE, {CODE: RIGHT, TESTS: NEW_TEST})
    commit("Take that back for now", {CODE: WRONG, TESTS: OLD_TEST})
    commit(MESSAGE, {CODE: RIGHT, TESTS: NEW_TEST})
    made = make(glow, "--repeats", 1)
    assert (made["tasks"], made["reasons"]["it repeats another task"]) == (1, 1)


def test_a_flaky_test_beside_a_steady_one_need_not_pass(glow):
    task = one_task(glow, "--repeats", 2, **{TESTS: NEW_TEST + counting_test("n == 1")})
    assert "test_luck" not in task.input
    assert attempt(task, writing(RIGHT)).success


def test_a_changed_table_or_inherited_test_runs_the_tests_that_have_it(glow):
    tests = (
        "from shop.prices import total\nCASES = [{}]\n"
        "class Totals:\n    def test_cases(self):\n        assert all(total(a) == b for a, b in CASES)\n"
        "class TestShop(Totals):\n    def test_other(self): pass\n"
    )
    start(**{TESTS: tests.format("")})
    commit(MESSAGE, {CODE: RIGHT, TESTS: tests.format("([1], 1)")})
    make(glow, "--repeats", 1)
    assert only_task().expected["repository_tests"]["passing"] == ["tests/test_prices.py::TestShop::test_cases"]


def test_the_request_holds_nothing_of_the_change(glow):
    message = (
        f"{MESSAGE}\n\nIt gave 0, as in:\n```\ntotal([1])\n```\nNow: `return sum(items) + 0`.\n"
        "```diff\n-a\n+b\n```\nSee https://example.com/shop/pull/7\nSigned-off-by: A <a@example.com>\n"
        "diff --git a/x b/x\n+more"
    )
    assert one_task(glow, message=message).instruction == f"{MESSAGE}\n\nIt gave 0, as in:\n```\ntotal([1])\n```\n\nSee"


@pytest.mark.parametrize(
    ("message", "reason"),
    [("wip", "its message says too little"), ("Just return sum(items) + 0", "its message quotes the change")],
)
def test_a_message_that_is_no_request_makes_no_task(glow, message, reason):
    start()
    commit(message, {CODE: RIGHT, TESTS: NEW_TEST})
    assert make(glow)["passed_over"][0]["reason"] == reason


def test_it_goes_on_where_it_stopped_and_keeps_edits(glow):
    Path("check.sh").write_text(f"echo >> {Path.cwd()}/runs; sh $1")
    commit("Start", {"big": "x" * 9999, "value": "0"})
    for number in (1, 2, 3):
        commit(f"Set the value to {number}", {"value": str(number), "tests/value_test.sh": f"grep {number} value"})
    commit("Note the value twice", {"note": "3", "tests/value_test.sh": "grep 3 value value"})
    options = "--test", "sh check.sh {tests}", "--repeats", 1

    def runs():
        return len(Path("runs").read_text())

    assert (make(glow, *options, "--limit", 2)["commits_left"], runs()) == (2, 5)
    kept = Path("made/tasks.jsonl").read_text().splitlines()[0].replace("Set the", "Make the")
    Path("made/tasks.jsonl").write_text(kept)
    assert (make(glow, *options)["new_tasks"], runs()) == (1, 7)
    first, second = read_tasks("made/tasks.jsonl")
    assert (first.instruction, second.instruction) == ("Make the value to 3", "Set the value to 1")
    assert (first.files / "big").samefile(second.files / "big")
    assert (make(glow, *options, "--retry")["new_tasks"], runs()) == (0, 8)


def test_the_repositorys_own_test_script_is_each_tasks_and_is_protected(glow, monkeypatch):
    commit("Start", {"value": "0", "check": "#!/bin/sh\nsh tests/value_test.sh"})
    Path("repo/check").chmod(0o755)
    commit("Set the value to 1", {"value": "1", "tests/value_test.sh": "grep 1 value"})
    assert make(glow, "--test", "./check")["tasks"] == 1
    assert not attempt(only_task(), writing("#!/bin/sh\ntrue", "check")).success
    assert attempt(only_task(), writing("1", "value")).success


def test_it_stops_where_no_tests_work(glow):
    for number in range(23):
        commit(f"Set the value to {number}", {"value": str(number), "tests/value_test.sh": str(number)})
    result = glow("tasks", "repo", "--out", "made", "--test", "false")
    assert result.code == 1
    assert "20        its tests fail after the change" in result.out
    assert "It stopped" in result.out


def test_links_bring_nothing_from_outside_the_tree(glow):
    Path("repo").mkdir()
    Path("secret").write_text("sesame")
    for name, target in {"out": Path("secret").absolute(), "loop": ".", "lost": "nowhere", "lib": "src/shop"}.items():
        Path("repo", name).symlink_to(target)
    task = one_task(glow)
    assert sorted(path.name for path in task.files.iterdir()) == ["lib", "src", "tests"]
    assert (task.files / "lib/prices.py").read_text() == WRONG


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "is not a folder"),
        (["."], "not a git repository"),
        (["repo", "--revisions", "v9"], "v9"),
        (["repo", "--revisions=--output=x"], "Git cannot read"),
        (["repo", "--out", "repo/made"], "inside the repository"),
        (["repo", "--test", "no-such-runner"], "was not found"),
    ],
)
def test_bad_input_names_its_cause(glow, words, cause):
    start()
    assert cause in glow("tasks", *words).err
    assert not git("status", "--short", "--ignored")


def test_doctor_and_eval_need_no_verifier(glow):
    one_task(glow)
    agent = shlex.join([sys.executable, str(REPLAYING), "repo"])
    assert hard(evaluate(glow, agent, tasks="made/tasks.jsonl")) == 0
    assert attempt(only_task(), "true").success is False
    assert run_once(agent, context="A prior.", **only_task().model_dump()).success
    checks = glow("doctor", "made/tasks.jsonl", "--json").data["checks"]
    assert checks[-1]["detail"] == "The task's tests found its untouched files a fail."


def test_wrong_tests_in_a_task_are_refused_before_any_run(glow):
    write_tasks({"id": "a", "instruction": "Mend it.", "expected": {"repository_tests": {"command": ["pytest"]}}})
    assert "Task a has wrong `repository_tests`: `framework` is missing" in evaluate(glow, script("")).err


def test_a_tasks_project_is_a_name_or_a_folder_beside_the_file():
    Path("sets/shop").mkdir(parents=True)
    Path("sets/tasks.csv").write_text("instruction,Project\nOne,./shop\nTwo,billing\nThree,\n")
    projects = [task.project for task in read_tasks("sets/tasks.csv")]
    assert projects == [project_of(str(Path("sets/shop").resolve())), "billing", None]


def stand_in(name, body, monkeypatch):
    (program := Path("bin", name)).parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\necho "${{PWD##*/}} {name} $*" >> {Path.cwd()}/calls\n{body}')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent.absolute()), prepend=":")


def test_go_runs_the_changed_functions_in_their_module(glow, monkeypatch):
    """With a stand-in for `go`."""
    event = '{"Action":"%s","Package":"shop/prices","Test":"TestTwo"}\\n'
    stand_in("go", f"printf '{event}' $(cat prices/prices.go)", monkeypatch)
    old = "func TestOne(t *testing.T) {\n\tif a {\n\t}\n}\n\nfunc TestShort(t *testing.T) {}\n"
    commit("Start", {"api/go.mod": "", "api/prices/prices.go": "fail", "api/prices/a_test.go": old})
    commit(MESSAGE, {"api/prices/prices.go": "pass", "api/prices/a_test.go": old + "\nfunc TestTwo(t *T) {\n}\n"})
    assert make(glow)["tasks"] == 1
    assert set(Path("calls").read_text().splitlines()) == {"api go test ./prices -run ^(TestTwo)$ -json -count=1"}


@pytest.mark.parametrize("framework", ["jest", "vitest"])
def test_javascript_is_installed_and_run_by_what_the_package_names(glow, monkeypatch, framework):
    """With stand-ins for `npm` and `npx`."""
    report = '{"testResults":[{"name":"%s/[id].test.js","assertionResults":[{"fullName":"adds","status":"%s"}]}]}'
    stand_in("npm", "test ! -e node_modules", monkeypatch)
    stand_in("npx", f"for last; do :; done; printf '{report}' $PWD $(cat a.js) > ${{last#*=}}", monkeypatch)
    package = json.dumps({"devDependencies": {framework: "*"}})
    commit("Start", {"package.json": package, "package-lock.json": "{}", "a.js": "failed"})
    commit(MESSAGE, {"a.js": "passed", "[id].test.js": ""})
    assert make(glow)["tasks"] == 1
    install, test = Path("calls").read_text().splitlines()[:2]
    assert " npm ci " in install
    assert f" npx --no -- {framework} " in test
    assert attempt(only_task(), "mkdir node_modules; " + writing("passed", "a.js")).success
    assert "[[]id].test.js" in only_task().protect


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_cargo_runs_the_changed_file_of_tests(glow):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    commit("Start", {"Cargo.toml": manifest, "src/lib.rs": "pub fn total() -> u8 { 0 }"})
    test = "#[test]\nfn adds() { assert_eq!(shop::total(), 3) }"
    commit(MESSAGE, {"src/lib.rs": "pub fn total() -> u8 { 3 }", "tests/totals.rs": test})
    assert make(glow, "--repeats", 1)["tasks"] == 1
    assert only_task().expected["repository_tests"]["passing"] == ["adds"]
