"""The commands that a run used, one simple command at a time, and the form in which a command is usually used."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from glow.actions import action_of
from glow.actions.bash import Command, parse_line
from glow.actions.error_lines import errors_in
from glow.actions.invocation import INTERPRETERS, invocation, program_name
from glow.actions.refusals import check_failed, was_refused
from glow.actions.shell import ShellLine, shell_line
from glow.placeholders import slots_in
from glow.projects import project_label
from glow.records import Run, Step

TARGET, TEXT = "<target>", "<text>"

_LONGEST_LINE = 6000
_LONGEST_WORD = 60
_USUAL = 0.6
_RECENT = 20
_CODING = 0.25
_FILE = re.compile(r"\w\.[a-z]{1,4}(::|$)")
_TOP_FOLDER = re.compile(r"(\./)?[\w-]+/")
_ACTIVATION = re.compile(r"(source|\.) \S*activate|(conda|nvm|pyenv) (activate|use|shell) \S+|export \w+=\S+")
_NUMBER = re.compile(r"(?<![^/#])\d+(?![^/])")
_ELSEWHERE = re.compile(r"""(^|[=:"' ])[/~]""")


@dataclass(frozen=True)
class CommandUse:
    name: str
    """The same however it is started: `pytest` for `python -m pytest -x`, `runtests.py` for `./tests/runtests.py`."""
    setup: tuple[str, ...]
    """What came before it on its line, and bears on it: `cd web &&`, `CI=1`."""
    program: str
    """As it was written, up to the end of its name."""
    arguments: tuple[str, ...]
    script: str = ""
    """The file that it runs, if it runs one."""
    only_looks: bool = False

    @property
    def folder(self) -> str:
        """Where in the project it was run. Empty at the top."""
        return next((each.removeprefix("cd ").removesuffix(" &&") for each in self.setup if each.startswith("cd ")), "")

    @property
    def start(self) -> str:
        return " ".join([*self.setup, self.program])

    @property
    def text(self) -> str:
        return " ".join([self.start, *self.arguments])


def uses_in(step: Step, project: str) -> tuple[CommandUse, ...]:
    """Without the commands that only filter another's output. No path from outside the project is in them."""
    action = action_of(step)
    # An agent's closing words may show a command, or look like one.
    is_prose = "\n" in step.action and not (action.via_tool or step.observation) and step.is_error is None
    if is_prose or not isinstance(action, ShellLine):
        return ()
    return _uses(action.line[:_LONGEST_LINE], folder_name(project))


def codes(run: Run) -> bool:
    """Whether it works on files or in a shell, and not with queries or other tools."""
    return any(isinstance(each, ShellLine) or each.edits or each.reads for each in map(action_of, run.steps))


def is_coding(coding: Sequence[bool]) -> bool:
    """Whether a good part of a project's runs do, given `codes` for each."""
    return sum(coding) >= _CODING * len(coding)


def worked(step: Step) -> bool:
    return not (was_refused(step) or check_failed(step) or errors_in(step))


def own_files(runs: Sequence[Run]) -> dict[str, set[str]]:
    """By conversation, the names of the files and folders that the agent wrote, which another checkout may lack."""
    written: dict[str, set[str]] = {}
    for run in runs:
        paths = [path for step in run.steps for path in action_of(step).written_paths]
        made = (use for step in run.steps for use in uses_in(step, run.project or "") if use.name == "mkdir")
        paths += [path.partition("/")[0] for use in made for path in use.arguments]
        written.setdefault(run.conversation, set()).update(path.rpartition("/")[2] for path in paths)
    return written


def usual_form(uses: Iterable[tuple[str, CommandUse]]) -> str:
    """Of one command, from each use with its conversation, oldest first. What varies among those is a placeholder."""
    uses = list(uses)
    recent = list(dict(uses).values())[::-1][:_RECENT]
    # A top folder that every call named is the project's. A file, or a deeper folder, may be one task's.
    always = set.intersection(*(set(use.arguments) for _, use in uses))
    places = {".", *filter(_TOP_FOLDER.fullmatch, always)}
    start = Counter(use.start for use in recent[:5]).most_common(1)[0][0]
    exact = [use.arguments for use in recent]
    masked = [tuple(_NUMBER.sub("<number>", word) for word in words) for words in exact]
    for forms in (exact, masked):
        whole, times = Counter(forms).most_common(1)[0]
        is_plain = len(recent) == 1 and all(word.startswith("-") or word in places for word in whole)
        if is_plain or (3 * times >= len(recent) and times >= max(map(_witnesses, whole), default=1)):
            return " ".join([start, *whole])
    recent = [replace(use, arguments=words) for use, words in zip(recent, masked, strict=True)]
    counts = Counter(word for use in recent for word in set(use.arguments))
    least = {word: 1 if word.startswith("-") else _witnesses(word) for word in counts}
    usual = {word for word, count in counts.items() if count >= max(least[word], _USUAL * len(recent))}
    words: list[str] = []
    for word in min(recent, key=lambda use: (len(usual - set(use.arguments)), len(use.arguments))).arguments:
        if word in usual or (not word.startswith("-") and words[-1:] != [TARGET]):
            words.append(word if word in usual else TARGET)
    takes_a_target = 2 * sum(not usual.issuperset(_values(use)) for use in recent) > len(recent)
    return " ".join([start, *words, *[TARGET] * (takes_a_target and not slots_in(*words))])


def _witnesses(word: str) -> int:
    """The conversations that make an argument usual. Two may well be about one file by chance."""
    return 3 if _FILE.search(word) else 2


def _values(use: CommandUse) -> Iterator[str]:
    return (word for word in use.arguments if not word.startswith("-"))


def folder_name(project: str) -> str:
    """What its folder is most likely called."""
    return project_label(project).rpartition("/")[2]


@lru_cache(2048)
def _uses(line: str, top: str) -> tuple[CommandUse, ...]:
    uses, folder, first, has_left = [], "", list[str](), False
    for command in parse_line(line).commands:
        words = [word.text for word in command.words]
        if not words or command.is_nested or command.is_piped_to:
            continue
        if words[0] == "cd":
            place = command.words[-1].unquoted.text if words[1:] else "~"
            is_back = place in ("..", "-") and folder not in ("", ".")
            folder = _inside(place, top)
            has_left = not (is_back or _may_be_the_top(place)) and (not folder or (has_left and place[0] not in "/~"))
        elif _ACTIVATION.fullmatch(text := " ".join(words)):
            first += [] if _ELSEWHERE.search(text) else [text]
        elif has_left:
            continue
        elif use := _use(command, [*[f"cd {folder}"] * (folder not in ("", ".")), *first], top):
            uses.append(use)
    return tuple(uses)


def _use(command: Command, first: list[str], top: str) -> CommandUse | None:
    found, words = invocation(command), command.words
    if not found.names or command.document:
        return None
    names, script = found.names, found.script if found.script and "." in found.script.text else None
    if names[-1] in INTERPRETERS and not script:
        return None  # Code on the command line is no command of the project's.
    places = iter(range(len(words)))
    ends = [next((at for at in places if name in (words[at].text, program_name(words[at]))), 0) for name in names]
    runs_a_file = script is not None and names[-1] in (*INTERPRETERS, "run") and script in words
    end = 1 + max([*ends, *([words.index(script)] if script and runs_a_file else [])])
    names = [name for name in names if name not in INTERPRETERS]
    names += [program_name(script)] if script and runs_a_file else []
    if names[-1:] == ["api"]:  # What such a call does is in its route.
        route = next((word.unquoted.text for word in words[end:] if "/" in word.text), "").partition("?")[0]
        names += [part for part in route.split("/") if part.isalpha()][-1:]
    file = next((program_name(word) for word in words[:end] if re.search(r"^\.?\w*/|\.\w{1,3}$", word.text)), "")
    settings = [word.text for word in command.assignments if not _ELSEWHERE.search(word.text)]
    start = [_portable(word.text, top, is_program=True) for word in words[:end]]
    if "-C" in start[:-1]:
        del start[start.index("-C") : start.index("-C") + 2 * (start[start.index("-C") + 1] in (TARGET, "."))]
    setup = (*(f"{each} &&" for each in first), *settings)
    only_looks = shell_line(" ".join(start)).reads or any(word.text in ("--help", "--version") for word in words)
    arguments = tuple(_portable(word.text, top) for word in words[end:])
    return CommandUse(" ".join(names), setup, " ".join(start), arguments, file, only_looks)


def _portable(word: str, top: str, is_program: bool = False) -> str:
    """A word as any checkout could use it."""
    if len(word) > _LONGEST_WORD * (1 + 2 * word.startswith("/")) or "\n" in word or "`" in word:
        return f'"{TEXT}"' if word[0] in "'\"" else TARGET
    if word.startswith(("/bin/", "/usr/", "/dev/")) or not _ELSEWHERE.search(word):
        return word
    inside = _inside(word, top) if word[0] in "/~" else ""
    return inside or (word.rpartition("/")[2] if is_program and "/bin/" in word else TARGET)


def _may_be_the_top(path: str) -> bool:
    """A worktree, a container's one working folder, or wherever git says that the repository begins."""
    return bool(re.search(r"worktrees/|--show-toplevel|^/(?!tmp$)[\w-]+/?$", path))


def _inside(path: str, top: str) -> str:
    """The path from the project's top, or nothing where that is not known."""
    if not path.startswith(("/", "~", "$", "..", "-")):
        return path
    _, found, rest = f"{path.rstrip('/')}/".partition(f"/{top}/")
    return (rest.rstrip("/") or ".") if found and "worktrees/" not in rest else ""
