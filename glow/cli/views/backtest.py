"""What the back-test prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from glow.cli.output import data, say, table
from glow.figures import counted, percent

if TYPE_CHECKING:
    from glow import Backtest

_COLUMNS = {"tests": "Tests", "commands": "Commands", "errors": "Errors", "workflows": "Workflows"}
_MEANING = """Tests: of the requests in which tests ran, those whose context held a command that ran them.
Commands: of the commands to install, build, test, lint or run that worked, those that the context held.
Errors: of the errors that had gone away twice before, those for which a fix is served.
Workflows: of the requests that get a workflow, those in which the agent went on to run one of its commands.
Median tokens: the size of the context, for the requests that get one.
This is a back-test: no agent ran, and it does not show that the priors help.
Next: `glow consolidate` and `glow review`. To measure their help, `glow tasks` and `glow gate`."""


def show(result: Backtest, json: bool) -> None:
    if json:
        return data(result)
    say(f"{counted(result.earlier, 'earlier run')} gave {counted(result.priors, 'prior')}. For the later requests:")
    largest_first = sorted(result.projects.items(), key=lambda pair: -pair[1].later)
    rows = []
    for name, own in [*largest_first, *[("All", result)] * (len(largest_first) > 1)]:
        shares = (getattr(own, field) for field in _COLUMNS)
        cells = [f"{percent(each.hits / each.of)} of {each.of}" if each.of else "none" for each in shares]
        rows.append([name, own.later, *cells, f"{own.context_tokens:.0f}" if own.context_tokens else "none"])
    table(["Project", "Requests", *_COLUMNS.values(), "Median tokens"], rows)
    say(_MEANING)
