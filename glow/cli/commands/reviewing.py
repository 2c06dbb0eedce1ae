"""`glow review`: going through the draft, and installing what is left of it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from glow.cli.options import Json, open_workspace
from glow.errors import GlowError, WrongUsage

if TYPE_CHECKING:
    from glow import Review, Workspace
    from glow.cli.views.reviewing import Installation

Names = list[str] | None


def review(
    keep: Annotated[Names, Option(metavar="NAME", help="Keep this prior. Repeatable, like the next three.")] = None,
    drop: Annotated[Names, Option(metavar="NAME", help="Drop this prior, until `glow restore` brings it back.")] = None,
    rename: Annotated[Names, Option(metavar="NAME=NEW", help="Keep it under another name.")] = None,
    edit: Annotated[Names, Option(metavar="NAME=FILE", help="Keep it with this file's text.")] = None,
    keep_rest: Annotated[bool, Option("--keep-rest", help="Keep every other prior that waits.")] = False,
    project: Annotated[str | None, Option(help="Only this project's priors: its name or folder.")] = None,
    install: Annotated[
        bool, Option("--install", help="Once none waits, commit the draft as unverified and install the hook.")
    ] = False,
    settings: Annotated[
        Path | None, Option(help="With --install: Claude Code's settings. Default: yours, or this one project's.")
    ] = None,
    agents_md: Annotated[
        bool, Option("--agents-md", help="With --install: write this project's priors to AGENTS.md too.")
    ] = False,
    json: Json = False,
) -> None:
    """Keep, drop or edit each prior, then --install them."""
    from glow.cli.review_keys import go_through
    from glow.cli.views import reviewing as views

    if (settings or agents_md) and not install:
        raise WrongUsage("--settings and --agents-md go with --install.")
    workspace, names = open_workspace(), _pairs("--rename", rename)
    texts = {name: Path(file).expanduser() for name, file in _pairs("--edit", edit).items()}
    found = workspace.review(
        keep=keep or (), drop=drop or (), rename=names, edit=texts, keep_rest=keep_rest, project=project
    )
    has_verdicts = bool(keep or drop or rename or edit or keep_rest)
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not (json or has_verdicts)
    if asks and found.waiting:
        go_through(workspace, found.waiting)
        found = workspace.review(project=project)
    if install:
        return views.installed(found, _install(workspace, workspace.review(), settings, agents_md), json)
    views.reviewed(found, in_full=not (asks or has_verdicts), json=json)


def _pairs(flag: str, given: Names) -> dict[str, str]:
    pairs = dict(each.partition("=")[::2] for each in given or [])
    if not all(pairs.values()):
        raise WrongUsage(f"{flag} takes a prior's name, `=` and a value.")
    return pairs


def _install(workspace: "Workspace", whole: "Review", settings: Path | None, agents_md: bool) -> "Installation":
    """The hook goes first: it does no harm alone, and settings that cannot be read then leave all as it was."""
    from glow.cli.hook_settings import install, settings_for
    from glow.cli.views.reviewing import Installation
    from glow.figures import counted, listed

    if waiting := [prior.name for prior in whole.waiting]:
        raise GlowError(
            f"Nothing was installed, for want of a verdict on {counted(len(waiting), 'prior')}: {listed(waiting)}. "
            "Go on with `glow review --install` at a terminal, or add --keep-rest."
        )
    if not (whole.kept or whole.dropped):
        raise GlowError("There are no priors to install: `glow ingest PATH` and `glow consolidate` make them.")
    path = settings.expanduser() if settings else settings_for({prior.project for prior in whole.kept})
    install(path, workspace.home)
    decision = workspace.commit(unverified=True) if workspace.has_draft else None
    export = workspace.export(agents_md=True) if agents_md else None
    return Installation(decision=decision, settings=path, export=export)
