"""The five commands that take a newcomer from tasks to a served library."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from glow.cli.options import (
    By,
    Column,
    Compare,
    Execution,
    Json,
    LibrariesFolder,
    Preset,
    Tasks,
    TasksToShow,
    UseDraft,
    UseSplit,
    executes,
    measure,
    named_columns,
    open_workspace,
)
from glow.errors import WrongUsage


def init(json: Json = False) -> None:
    """Write a sample agent with tasks, and a commented glow.toml."""
    from glow.cli.views import start as views

    workspace = open_workspace()
    views.started(workspace.home, workspace.init(), json)


@executes
def learn(
    options: Execution,
    tasks: Tasks,
    gate: Annotated[Path | None, Option(help="Tasks that only confirm drafts. Default: a third of TASKS.")] = None,
    rounds: Annotated[int, Option(min=1, help="How often to attempt, consolidate and gate.")] = 3,
    split: UseSplit = False,
    by: By = None,
    json: Json = False,
) -> None:
    """Run an agent on tasks, and keep the priors that help."""
    from glow.cli.views import start as views
    from glow.cli.views.estimates import estimated

    result = open_workspace(options.preset).learn(
        tasks, rounds=rounds, gate=gate, split=split, by=measure(by), **options.keywords
    )
    if not estimated(result, json):
        views.learned(result, json)


@executes
def eval(
    options: Execution,
    tasks: Tasks,
    arms: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="With commas: none, prior (the default pair); prior+local, local, base, merged, flat, "
            "or `all` of those; portfolio, self-refine, vote, team, planned.",
        ),
    ] = None,
    trials: Annotated[int, Option(min=1, help="Runs of each task in each arm.")] = 1,
    version: Annotated[
        list[str] | None,
        Option(metavar="N", help="The version to measure. Give two to compare the last with the first."),
    ] = None,
    draft: UseDraft = False,
    split: UseSplit = False,
    by: By = None,
    against: Annotated[str | None, Option(metavar="AGENT", help="Compare with this agent, task by task.")] = None,
    against_model: Annotated[
        str | None, Option(metavar="MODEL", help="Compare the chat agent with itself on this model.")
    ] = None,
    show: Annotated[
        list[TasksToShow] | None, Option(help="Print these tasks' answers, steps and feedback in each arm. Repeatable.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write one HTML page with plots.")] = None,
    min_lift: Annotated[float | None, Option(min=-1, max=1, help="Exit with 3 if `prior` lifts by less.")] = None,
    min_ci_low: Annotated[
        float | None, Option(min=-1, max=1, help="Exit with 3 if the interval of that lift starts lower.")
    ] = None,
    min_saving: Annotated[
        float | None,
        Option(min=-1, max=1, help="Exit with 3 if the interval of its saving starts lower, or success may be lost."),
    ] = None,
    compare: Compare = None,
    json: Json = False,
) -> None:
    """Measure how much the library helps, on unseen tasks. Changes nothing."""
    from glow.cli.output import note
    from glow.cli.views import start as views
    from glow.cli.views.estimates import estimated

    workspace = open_workspace(options.preset)
    if min_saving is not None and (by or workspace.settings.gate.by) == "success":
        raise WrongUsage("--min-saving needs --by steps or --by tokens.")
    result = workspace.evaluate(
        tasks,
        arms=[*(arms or ["prior"]), *["prior"] * ((min_lift, min_ci_low, min_saving) != (None, None, None))],
        trials=trials,
        version=version or (),
        draft=draft,
        split=split,
        by=measure(by),
        against=against,
        against_model=against_model,
        report=report,
        compare=compare,
        **options.keywords,
    )
    if estimated(result, json):
        return
    views.evaluation(result, show or [], report, json)
    if missed := result.shortfall(min_lift, min_ci_low, min_saving):
        note(missed)
        raise Exit(3)


def recall(
    text: Annotated[str | None, Argument(help="An instruction.")] = None,
    batch: Annotated[Path | None, Option(metavar="TASKS", help="Answer every row of a task file.")] = None,
    column: Column = None,
    input: Annotated[str | None, Option(metavar="JSON|TEXT", help="The task's input.")] = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="JSON|FILE", help="The run so far, as [{action, observation}], or - for stdin. Prints what is next."
        ),
    ] = None,
    k: Annotated[int, Option("-k", min=1, help="The most priors to serve.")] = 1,
    budget: Annotated[int | None, Option(min=1, metavar="TOKENS", help="The most tokens of priors to serve.")] = None,
    project: Annotated[
        str | None, Option(metavar="FOLDER|URL|NAME", help="Whose priors to serve. Default: this folder's project.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show the candidates, and why one was served or none.")] = False,
    preset: Preset = None,
    json: Json = False,
) -> None:
    """Print the prior for an instruction, or a run's next step."""
    from glow.cli.projects import note_unknown_project
    from glow.cli.views import start as views

    if (text is None) == (batch is None):
        raise WrongUsage("Give either an instruction or --batch TASKS.")
    if batch and not (input is None and steps is None):
        raise WrongUsage("With --batch, each row has its own `input` and `steps`.")
    workspace = open_workspace(preset)
    if batch:
        queries = workspace.queries(batch, named_columns(column))
        answers = workspace.recall_batch(queries, k, budget=budget, project=project)
        return views.recalled_batch(queries, answers, explain, workspace.home, json)
    answer = workspace.recall(
        text or "", k, budget=budget, input=_given_input(input), steps=_given_steps(steps), project=project
    )
    if project and not (json or answer.priors or answer.standing):
        note_unknown_project(project, (prior.project for prior in workspace.show().priors))
    views.recalled(answer, steps is not None, explain, workspace.home, json)


def _given_input(given: str | None) -> Any:
    from glow.records import parse_json

    try:
        return None if given is None else parse_json(given)
    except ValueError:
        return given


def _given_steps(given: str | None) -> Any:
    from glow.records import parse_json

    if given is None:
        return None
    try:
        if given.lstrip().startswith(("[", "{")):
            return parse_json(given)
        return parse_json((sys.stdin.buffer.read() if given == "-" else Path(given).read_bytes()).decode("utf-8-sig"))
    except ValueError as error:
        raise WrongUsage(f"--steps is not valid JSON ({error}).") from None


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    workers: Annotated[int, Option(min=1, max=256, help="Processes. One for each core gives the most answers.")] = 1,
    libraries: LibrariesFolder = None,
    preset: Preset = None,
    json: Json = False,
) -> None:
    """Answer recalls over HTTP, and show the dashboard."""
    from glow.cli.hook_relay import start_relay
    from glow.cli.views import start as views
    from glow.client.address import publish, reachable
    from glow_server.listen import listen

    def announce(url: str) -> None:
        publish(workspace.home, reachable(url), start_relay(workspace, reachable(url), held), held)
        views.serving(url, json)

    workspace = open_workspace(preset)
    with ExitStack() as held:
        listen(workspace, host, port, workers, announce, libraries=libraries)
