"""History: reading the library's past, and going back to it."""

from typing import Annotated

from typer import Argument, Option

from glow.cli.options import Family, Json, UseDraft, open_workspace
from glow.errors import NotFound, WrongUsage


def log(json: Json = False) -> None:
    """List the decisions, newest first."""
    from glow.cli.views import history as views

    views.log(open_workspace().log(), json)


def show(
    what: Annotated[
        str | None, Argument(help="A family, `base`, `meta-skill` or a version. Default: the live version.")
    ] = None,
    draft: UseDraft = False,
    json: Json = False,
) -> None:
    """Print a prior, or a whole version."""
    from glow.cli.views import history as views

    workspace = open_workspace()
    if not what:
        return views.library(workspace.show("draft" if draft else None), json)
    try:
        prior = workspace.prior(what, draft)
    except NotFound:
        if what.strip("0123456789abcdef") and what != "draft":
            raise NotFound(f"There is no family or version `{what}`: see `glow families` and `glow log`.") from None
        return views.library(workspace.show(what), json)
    live = workspace.show()
    views.prior(prior, f"version {live.version}" if prior in live.priors and not draft else "the draft", json)


def diff(
    versions: Annotated[
        list[str] | None,
        Argument(help="OLD NEW, or one version against its parent. Default: the draft, or else the live version."),
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="With its evidence, as text for a pull request.")] = False,
    json: Json = False,
) -> None:
    """Show what differs between two versions, or in the draft."""
    from glow.cli.views import history as views

    old, new, *more = *(versions or []), None, None
    if any(more):
        raise WrongUsage("Give at most two versions.")
    views.diff(open_workspace().diff(old, new, markdown), json)


def why(family: Family, json: Json = False) -> None:
    """Show a prior line by line, with the decisions behind it and the edits that lost."""
    from glow.cli.views import history as views

    views.why(open_workspace().why(family), json)


def rollback(version: Annotated[str, Argument(help="A version's number or hash.")], json: Json = False) -> None:
    """Make an earlier version live again."""
    from glow.cli.views.decisions import decision

    decision(open_workspace().rollback(version), json)
