"""Improve: mending priors, by honing, by hand and from live traffic."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from glow.cli.options import (
    By,
    Compare,
    Execution,
    Family,
    Json,
    Tasks,
    UseDraft,
    UseSplit,
    executes,
    measure,
    open_workspace,
)
from glow.errors import WrongUsage

trial = Typer(name="trial", help="Serve the draft to some episodes, and let feedback decide.", no_args_is_help=True)


@executes
def hone(
    options: Execution,
    tasks: Tasks,
    gate: Annotated[Path | None, Option(help="Tasks that only confirm the result. Default: a third of TASKS.")] = None,
    rounds: Annotated[int, Option(min=1, help="How often to diagnose, edit and validate before the gate.")] = 3,
    split: UseSplit = False,
    skills: Annotated[Path | None, Option(help="A folder of skills in which to look for lines to reuse.")] = None,
    meta: Annotated[bool, Option("--meta", help="Hone the planner's meta-skill in place of the priors.")] = False,
    compare: Compare = None,
    json: Json = False,
) -> None:
    """Mend the priors that fail, and commit the edits if they help."""
    from glow.cli.views import improve as views
    from glow.cli.views.estimates import estimated

    result = open_workspace(options.preset).hone(
        tasks, rounds=rounds, gate=gate, split=split, skills=skills, meta=meta, compare=compare, **options.keywords
    )
    if not estimated(result, json):
        views.honed(result, meta, json)


def edit(
    family: Family,
    to: Annotated[Path | None, Option(metavar="FILE", help="Write the prior to this file, and open no editor.")] = None,
    source: Annotated[Path | None, Option("--from", metavar="FILE", help="Take this file as the new text.")] = None,
    because: Annotated[str, Option(help="Your reason, for `glow why` to show.")] = "",
    json: Json = False,
) -> None:
    """Change a prior in $EDITOR or as a file, and make that a draft for the gate."""
    from glow.cli.views import improve as views

    result = open_workspace().edit(family, source=source, to=to, because=because)
    views.written_out(result, to, json) if to else views.edited(result, json)


def pin(
    name: Annotated[str | None, Argument(help="A prior's name or family. Default: list the pins.")] = None,
    undo: Annotated[bool, Option("--undo", help="Let it be rewritten again.")] = False,
    draft: UseDraft = False,
    json: Json = False,
) -> None:
    """Keep a prior from being rewritten."""
    from glow.cli.views import improve as views

    if not name and (undo or draft):
        raise WrongUsage("Name a prior.")
    workspace = open_workspace()
    if name and undo:
        workspace.unpin(name)
    elif name:
        workspace.pin(name, draft)
    views.pins(workspace.pinned(), json)


@trial.command()
def start(
    share: Annotated[float, Option(help="The share of episodes that get the draft.")] = 0.1,
    patience: Annotated[float, Option(metavar="HOURS", help="How late an episode's feedback may be.")] = 6,
    by: By = None,
    json: Json = False,
) -> None:
    """Freeze the draft, and have servers give it to a random share of episodes."""
    from glow.cli.views import improve as views

    views.trial_started(open_workspace().start_trial(share, patience, measure(by)), share, json)


@trial.command()
def status(json: Json = False) -> None:
    """Show how the trial stands, and end it if feedback has decided."""
    from glow.cli.views import improve as views

    views.trial_status(open_workspace().trial_status(), json)


@trial.command()
def stop(json: Json = False) -> None:
    """End the trial undecided. The draft is kept."""
    from glow.cli.views import improve as views

    views.trial_stopped(open_workspace().stop_trial(), json)


def health(
    propose: Annotated[
        bool, Option("--propose", help="Draft the routing, archiving, merging and new families.")
    ] = False,
    json: Json = False,
) -> None:
    """Show each prior's use and success, what is amiss, and what matched nothing."""
    from glow.cli.views import improve as views
    from glow.cli.views.health import health

    workspace = open_workspace()
    views.proposed(workspace.propose(), workspace.has_draft, json) if propose else health(workspace.health(), json)


def restore(family: Annotated[str, Argument(help="An archived prior's name or id.")], json: Json = False) -> None:
    """Bring an archived prior back, as a draft."""
    from glow.cli.views import improve as views

    workspace = open_workspace()
    restored = workspace.restore(family)
    priors = [] if json else workspace.show("draft").priors
    views.restored(restored, any(prior.project for prior in priors if prior.name == restored.name), json)
