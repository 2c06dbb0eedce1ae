"""Look after a workspace: checking it, cleaning it, and taking runs back."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glow.cli.options import Column, Json, named_columns, open_workspace
from glow.errors import GlowError


def doctor(
    tasks: Annotated[Path | None, Argument(help="A task file. Its first task is tried.")] = None,
    agent: Annotated[str | None, Option(help="The agent to try.")] = None,
    verify: Annotated[str | None, Option(help="The verifier to try.")] = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """Find what is wrong. It checks the workspace, and tries the embedder, model, agent and verifier."""
    from glow.cli.output import data
    from glow.cli.views import upkeep as views

    workspace = open_workspace()
    result = workspace.doctor(
        tasks, agent, verify, named_columns(column), on_check=partial(views.check_line, json=json)
    )
    if json:
        data(result)
    if failed := [check for check in result.checks if check.status == "failed"]:
        raise GlowError(f"Mend the {failed[0].name} first. {failed[0].detail}")
    if not json:
        agent, has_library = agent or workspace.settings.run.agent, bool(workspace.show().version)
        views.no_error(result, workspace.home, has_library, tasks, column or [], agent, verify)


def clean(
    keep: Annotated[
        int | None, Option(metavar="N", min=1, help="Remove all but the latest N versions, and those in use.")
    ] = None,
    caches: Annotated[bool, Option("--caches", help="Also empty the caches of embeddings and model replies.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would go, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Clear out what no kept version needs. By default all versions are kept."""
    from glow.cli.views import upkeep as views

    views.cleaned(open_workspace().clean(keep, caches=caches, dry_run=dry_run), json)


def forget(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="A run's id, a task's, or an instruction.")
    ] = None,
    source: Annotated[list[str] | None, Option(metavar="PATH", help="Runs read from this file or folder.")] = None,
    tag: Annotated[list[str] | None, Option(help="Runs with this tag, or this KEY=VALUE.")] = None,
    older_than: Annotated[str | None, Option(metavar="AGE", help="Such as 12h, 30d or 8w, or a date.")] = None,
    purge: Annotated[bool, Option("--purge", help="Also rebuild the versions that drew on them.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would go, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Remove runs for good. Several kinds of selector narrow each other."""
    from glow.cli.views import upkeep as views

    selectors = {"source": source or (), "tag": tag or ()}
    result = open_workspace().forget(ids or (), older_than=older_than, purge=purge, dry_run=dry_run, **selectors)
    views.forgotten(result, json)
