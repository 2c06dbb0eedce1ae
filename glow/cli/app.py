"""The commands, in the sections of `--help`. Each imports what it needs when it runs, so that `--help` is quick."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.exceptions import TyperException

from glow.cli.commands import (
    backtest,
    connect,
    from_logs,
    history,
    improve,
    model,
    repository_tasks,
    reviewing,
    start,
    upkeep,
)
from glow.errors import WrongUsage

Command = Callable[..., None] | typer.Typer

# `--help` describes these, in the order of their use.
_MAIN: dict[str, list[Command]] = {
    "With a coding agent's logs": [from_logs.ingest, from_logs.consolidate, reviewing.review],
    "With an agent and tasks": [start.init, start.learn, start.eval],
    "To use the library": [start.recall, start.serve],
    "To look into it": [from_logs.families, history.show, history.log, upkeep.doctor],
}
# Of these it gives only the names.
_MORE: dict[str, list[Command]] = {
    "Change priors": [improve.edit, improve.hone, improve.pin, improve.restore],
    "Make a draft live": [history.diff, from_logs.gate, improve.trial, from_logs.commit],
    "Check on priors": [history.why, improve.health, backtest.backtest, repository_tasks.tasks],
    "Skills and runs": [from_logs.import_, from_logs.export, from_logs.runs, from_logs.judge, connect.collect],
    "Connect agents": [connect.mcp, connect.install_hook, connect.hook, connect.solve, model.model],
    "Undo and clear out": [history.rollback, upkeep.forget, upkeep.clean],
}
SECTIONS = _MAIN | _MORE


def name_of(command: Command) -> str:
    name = str(command.info.name) if isinstance(command, typer.Typer) else command.__name__
    return name.strip("_").replace("_", "-")


class _InSections(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TyperException as error:  # Wrong usage is quoted, and a shell may have filled it in from files' names.
            from glow.records.escaping import visible

            error.message = visible(error.message)
            raise
        except WrongUsage as error:
            from glow.records.escaping import visible

            ctx.fail(visible(str(error)))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in _MAIN.items():
            with formatter.section(title):
                names = map(name_of, commands)
                formatter.write_dl([(f"{name:12}", self.commands[name].get_short_help_str(80)) for name in names])
        with formatter.section("More commands"):
            formatter.write_dl([(title, ", ".join(map(name_of, commands))) for title, commands in _MORE.items()])


app = typer.Typer(
    name="glow",
    cls=_InSections,
    help="GLoW learns short procedures (priors) from an agent's runs, tests that they help, and serves the one that "
    "fits each task. It keeps them in the current folder, or in GLOW_HOME.",
    epilog="New here? Run `glow init` in an empty folder: each command says what comes next. "
    "`glow COMMAND --help` explains any of them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in chain(*SECTIONS.values()):
    if isinstance(command, typer.Typer):
        app.add_typer(command)
    else:
        app.command(name_of(command))(command)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"GLoW {version('skillglow')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_say_version, help="Print GLoW's release.")] = False,
) -> None:
    pass
