"""How to install, build, test, lint and run a project, in the commands that worked there most lately."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from glow.actions.programs import TASK_RUNNERS, WELL_KNOWN, is_routine
from glow.distill.projects.risks import is_risky
from glow.distill.projects.sources import SourceRun, project_prior
from glow.distill.projects.uses import TARGET, CommandUse, uses_in, usual_form, worked
from glow.records import Prior, Run, Step

HEADING = "Commands that worked in this project:"
TEST = "Test"

_CHORES = {
    "Install": r"install|(uv|pdm|pipenv|rye|pip) sync|bootstrap|restore|npm ci|mod download",
    "Format": r"fmt|format|prettier|gofmt|black|isort|rustfmt",
    "Types": r"typecheck|type check|types|mypy|pyright|tsc|ty",
    "Lint": r"\w*lint|ruff|flake8|clippy|vet|rubocop|biome|shellcheck|pre commit",
    TEST: r"(run|py|unit|c|doc|next)?tests?|jest|vitest|mocha|r?spec|phpunit|tox|nox|e2e",
    "Build": r"build|compile|package|^make$",
    "Check": r"check|verify|ci",
    "Run": r"dev|start|serve|runserver|compose up|^(cargo|dotnet) run",
}
"""By the words of a command's name. The first that fits counts."""
_SHOWN = {"Install": 1, "Build": 1, TEST: 4, "Lint": 2, "Types": 2, "Format": 1, "Check": 1, "Run": 1}
_NO_CHORES = {"git", "gh", "glab", "test", "install", "apt", "apt-get", "brew", "systemctl", "kubectl", "helm"}
_ADDS_A_PACKAGE = re.compile(r"[\w@\"'](?!.*\.txt$)")
_REWRITES = re.compile(r"--(fix|fix-only|write|apply|auto-?correct(-all)?)")
_RIVALS = ({"npm", "pnpm", "yarn", "bun"}, {"uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pip"})
_LATELY = 30
"""Of the conversations that did a chore, how many of the last count."""
_WITNESSES = 2
_RARE = 0.08


class Chore(NamedTuple):
    """One time that a chore was done."""

    kind: str
    use: CommandUse
    run: SourceRun
    is_sure: bool
    """Some logs have no outputs, and a pipe hides an exit code. There, only its coming back shows that it worked."""


class _Seen(NamedTuple):
    use: CommandUse
    run: SourceRun
    place: int
    is_sure: bool


def chore_of(use: CommandUse) -> str:
    """What it does for its project, such as "Test". Empty for any other command."""
    program = use.name.partition(" ")[0]
    if use.only_looks or (program in _NO_CHORES and not use.script) or " tool " in f"{use.name} ":
        return ""
    if "-h" in use.arguments or is_risky(use):
        return ""
    words = " ".join(re.findall(r"[a-z\d]+", use.name.lower()))
    chore = next((name for name, pattern in _CHORES.items() if re.search(rf"\b({pattern})\b", words)), "")
    adds_a_package = chore == "Install" and any(map(_ADDS_A_PACKAGE.match, use.arguments))
    return "" if adds_a_package else chore


def chores_in(run: Run, written: set[str]) -> Iterator[tuple[str, CommandUse, Step]]:
    """Each chore that worked, with its command and its step. Scripts and folders that it made itself do not count."""
    for step in run.steps:
        for use in uses_in(step, run.project or ""):
            if written.isdisjoint((use.script, use.folder)) and (chore := chore_of(use)) and worked(step):
                arguments = tuple(TARGET if word.partition("/")[0] in written else word for word in use.arguments)
                yield chore, replace(use, arguments=arguments), step


def chores_done(run: Run, written: set[str]) -> Iterator[Chore]:
    for chore, use, step in chores_in(run, written):
        is_sure = bool(step.observation or step.is_error is not None) and "|" not in step.action
        yield Chore(chore, use, SourceRun.of(run), is_sure)


def commands_prior(project: str, chores: Sequence[Sequence[Chore]]) -> Prior | None:
    """`chores` are those of each of the project's runs, oldest first."""
    seen: dict[str, list[_Seen]] = defaultdict(list)
    for place, own in enumerate(chores):
        for chore in own:
            seen[chore.kind].append(_Seen(chore.use, chore.run, place, chore.is_sure))
    chosen = {chore: best[:most] for chore, most in _SHOWN.items() if (best := _current(seen[chore]))}
    if not chosen:
        return None
    lines = [
        f"- {chore}: {', '.join(f'`{_usual(chore, uses)}`' for uses in commands)}" for chore, commands in chosen.items()
    ]
    sources = [each.run for commands in chosen.values() for uses in commands for each in uses]
    when = "Any task in this project: how to build, test and check it."
    return project_prior(project, "commands", "", when, "\n".join([HEADING, *lines]), sources, standing=True)


def _usual(chore: str, uses: Sequence[_Seen]) -> str:
    if chore != "Format":  # An agent that is told how to check files does not expect them to change.
        uses = [each for each in uses if not any(map(_REWRITES.fullmatch, each.use.arguments))] or uses
    return usual_form((each.run.conversation, each.use) for each in uses)


def _current(seen: Sequence[_Seen]) -> list[list[_Seen]]:
    """The late uses of each command that is still in use, the most used first."""
    lately = set(list(dict.fromkeys(each.run.conversation for each in reversed(seen)))[:_LATELY])
    by_name: dict[str, list[_Seen]] = defaultdict(list)
    for each in seen:
        if each.run.conversation in lately:
            by_name[each.use.name].append(each)
    support = {name: len({each.run.conversation for each in uses}) for name, uses in by_name.items()}
    known = [
        uses
        for name, uses in by_name.items()
        if support[name]
        >= max(1 if _is_standard(name) and any(each.is_sure for each in uses) else _WITNESSES, _RARE * len(lately))
    ]
    current = [uses for uses in known if not any(_replaces(other, uses) for other in known)]
    return sorted(current, key=lambda uses: (-support[uses[0].use.name], -uses[-1].place))


def _is_standard(name: str) -> bool:
    """A usual tool or task, which one use shows to be the project's. A script may have been one task's."""
    program, *rest = name.split()
    return "." not in name and (
        is_routine((program,)) or program in TASK_RUNNERS or (program in WELL_KNOWN and bool(rest))
    )


def _replaces(new: Sequence[_Seen], old: Sequence[_Seen]) -> bool:
    """The same thing has since been done only through another package manager, as after a move from npm to pnpm."""
    ours, theirs = (uses[0].use.name.split() for uses in (new, old))
    are_rivals = ours[0] != theirs[0] and any({ours[0], theirs[0]} <= rivals for rivals in _RIVALS)
    is_same = ours[-1] == theirs[-1] and new[0].use.folder == old[-1].use.folder
    return are_rivals and is_same and new[0].place > old[-1].place


def with_edited_lines(fresh: Prior, live: Prior) -> Prior:
    """The lines that a person edited, added or removed stay as they are in the live prior, and the others move on."""

    def label(line: str) -> str:
        return line.removeprefix("- ").partition(":")[0]

    edited = {label(text) for edit in live.edits for text in (edit.old, edit.new) if text}
    lines = {label(line): line for line in fresh.text.splitlines()}
    own = {label(line): line for line in live.text.splitlines() if label(line) in edited}
    kept = [line for name, line in (lines | own).items() if name in own or name not in edited]
    return fresh.model_copy(update={"text": "\n".join(kept), "edits": live.edits})
