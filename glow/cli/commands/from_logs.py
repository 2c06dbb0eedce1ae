"""From logs and skills: the stages one by one, for offline jobs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glow.cli.options import (
    By,
    Execution,
    Json,
    MaxCost,
    MaxSeconds,
    MaxTokens,
    Preset,
    Tasks,
    UseDraft,
    UseSplit,
    executes,
    measure,
    open_workspace,
)
from glow.errors import WrongUsage

_FORMATS = "runs, chat, atif, swe-agent, claude-code, codex, gemini, opencode, cursor, openhands or otel"


def ingest(
    paths: Annotated[list[Path], Argument(help="Logs, folders of them, or - for stdin.")],
    format: Annotated[str | None, Option(help=f"{_FORMATS}. Default: told from the content.")] = None,
    outcomes: Annotated[Path | None, Option(help="Outcomes by id: CSV, JSONL or a SWE-bench report.")] = None,
    project: Annotated[str | None, Option(help="The runs' project, in place of the logs': a folder or a URL.")] = None,
    json: Json = False,
) -> None:
    """Store runs from agents' logs."""
    from glow.cli.views import from_logs as views

    workspace = open_workspace()
    result = workspace.ingest(paths, format=format, outcomes=outcomes, project=project)
    views.ingested(result, workspace.count_runs, json)


def runs(json: Json = False) -> None:
    """List the stored runs."""
    from glow.cli.views import from_logs as views

    views.runs(open_workspace().runs(), json)


def judge(
    check: Annotated[int, Option(min=0, help="How many runs with a known outcome to test the model on.")] = 30,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    max_seconds: MaxSeconds = None,
    json: Json = False,
) -> None:
    """Ask a model to score the runs that have no outcome."""
    from glow.cli.views import from_logs as views

    views.judged(open_workspace().judge(check, max_tokens=max_tokens, max_cost=max_cost, max_seconds=max_seconds), json)


def consolidate(
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    max_seconds: MaxSeconds = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
    preset: Preset = None,
    json: Json = False,
) -> None:
    """Turn the stored runs into a draft library."""
    from glow.cli.views import from_logs as views

    result = open_workspace(preset).consolidate(
        scheduler=scheduler, max_tokens=max_tokens, max_cost=max_cost, max_seconds=max_seconds
    )
    views.consolidated(result, json)


def families(
    plot: Annotated[bool, Option("--plot", help="Draw the map of the families.")] = False,
    file: Annotated[Path | None, Argument(help="Where --plot draws: PNG, SVG or PDF. Default: families.png.")] = None,
    live: Annotated[bool, Option("--live", help="List the live library's, even while a draft waits.")] = False,
    json: Json = False,
) -> None:
    """List the kinds of task in the draft, or else in the library."""
    from glow.cli.output import note
    from glow.cli.views import from_logs as views

    if file and not plot:
        raise WrongUsage("A file goes with --plot.")
    workspace, file = open_workspace(), (file or Path("families.png")) if plot else None
    found = workspace.families(file, live=live)
    if file and found:
        note(f"Drew {file}.")
    views.families(found, workspace.has_draft and not live, json)


@executes
def gate(
    options: Execution,
    tasks: Tasks,
    train: Annotated[Path | None, Option(help="Training tasks on which to choose among candidates first.")] = None,
    split: UseSplit = False,
    by: By = None,
    json: Json = False,
) -> None:
    """Judge the draft by execution, and commit it if it helps."""
    from glow.cli.views.decisions import decision
    from glow.cli.views.estimates import estimated

    result = open_workspace(options.preset).gate(tasks, train=train, split=split, by=measure(by), **options.keywords)
    if not estimated(result, json):
        decision(result, json)


def commit(
    unverified: Annotated[bool, Option("--unverified", help="Required: the version is marked so for ever.")] = False,
    json: Json = False,
) -> None:
    """Commit the draft without execution."""
    from glow.cli.views.decisions import decision

    decision(open_workspace().commit(unverified), json)


def import_(
    paths: Annotated[list[Path], Argument(help="Skill folders, folders that hold them, or Markdown files.")],
    remove: Annotated[bool, Option("--remove", help="Take the skills of these names out of the draft.")] = False,
    json: Json = False,
) -> None:
    """Read SKILL.md folders into the draft."""
    from glow.cli.views import from_logs as views

    workspace = open_workspace()
    result = workspace.remove_skills(map(str, paths)) if remove else workspace.import_skills(paths)
    views.imported(result, remove, workspace.has_draft, json)


def export(
    folder: Annotated[
        Path | None,
        Argument(help="Where the skill folders go. With a shortcut: the project or home folder, by default this one."),
    ] = None,
    claude: Annotated[bool, Option("--claude", help="Shortcut: .claude/skills, for Claude Code.")] = False,
    codex: Annotated[bool, Option("--codex", help="Shortcut: .agents/skills, for Codex.")] = False,
    agents_md: Annotated[bool, Option("--agents-md", help="Shortcut: a marked block in AGENTS.md.")] = False,
    project: Annotated[
        str | None, Option(help="Only this project's priors: its name or folder. Default with a shortcut: FOLDER's.")
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="NAME", help="Only this prior. Repeatable.")] = None,
    draft: UseDraft = False,
    json: Json = False,
) -> None:
    """Write the library as SKILL.md folders. With no folder or shortcut: for Claude Code and Codex."""
    from glow.cli.projects import note_unknown_project
    from glow.cli.views import from_logs as views

    workspace = open_workspace()
    result = workspace.export(
        folder, claude=claude, codex=codex, agents_md=agents_md, draft=draft, project=project, only=only
    )
    priors = workspace.show("draft" if draft else None).priors
    note_unknown_project(project, (prior.project for prior in priors))
    views.exported(result, bool(priors), not draft and workspace.has_draft, json)
