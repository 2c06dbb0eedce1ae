"""What `init`, `learn`, `eval`, `recall` and `serve` print."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from glow.cli.output import data, note, say, table
from glow.cli.views.decisions import decisions, next_step
from glow.cli.views.hold_out_runs import hold_out_runs
from glow.figures import counted, kept, percent, points, provenance, saved, spending
from glow.text import one_line

if TYPE_CHECKING:
    from glow import Evaluation, Learned, Query, Recall, Started
    from glow.records.savings import Saving

_FAMILY_ROWS = 12


def started(home: Path, result: Started, json: bool) -> None:
    if json:
        return data(result)
    for verb, names in (("Wrote", result.written), ("Kept your", result.kept)):
        if names:
            say(f"{verb} {', '.join(names)} in {home}.")
    say(f"Next: {shlex.join(['glow', 'learn', *starter_arguments(home)])}")


def starter_arguments(home: Path) -> list[str]:
    """The arguments of `learn` for the files that `init` writes."""
    folder = Path() if home == Path.cwd() else home
    agent = shlex.join([Path(sys.executable).name, str(folder / "agent.py")])
    return [str(folder / "tasks.jsonl"), "--agent", agent, "--rounds", "1"]


def learned(result: Learned, json: bool) -> None:
    if json:
        return data(result)
    decisions(result.decisions)
    leading = next((each for each in result.decisions if each.verdict == "accepted"), result.decisions[-1])
    say(f"In all. {provenance(result)}")
    say(f"Version {result.version} is live.\nNext: {next_step(leading)}")


def evaluation(result: Evaluation, show: Sequence[str], report: Path | None, json: bool) -> None:
    if json:
        return data(result)
    hold_out_runs(result, show)
    size = f"{counted(len(result.tasks), 'hold-out task')}, {counted(result.trials, 'trial')} each"
    say(f"{size}, with {result.library}.\n{provenance(result)}\n")
    rows = []
    for name, arm in result.arms.items():
        against = ["", "", ""] if name == "none" else [points(arm.lift, arm.ci), len(arm.fixed), len(arm.broken)]
        tokens = f"{arm.context_tokens:.0f}" + f" + {arm.hint_tokens:.0f} in hints" * bool(arm.hint_tokens)
        rows.append([name, f"{arm.hard:.1%}", f"{arm.soft:.1%}", *against, tokens, arm.words])
    table(["Arm", "Hard", "Soft", "Lift in points [95%]", "Fixed", "Broken", "Context tokens", "Words"], rows)
    if any(arm.runs > 1 for arm in result.arms.values()):
        costs = (
            [name, f"{arm.runs:.1f}", f"{arm.tokens:,.0f}", f"{arm.cost:.4f}"] for name, arm in result.arms.items()
        )
        say()
        table(["For each task", "Runs", "Tokens", "Cost"], costs)
    _savings(result)
    for name, over in result.prior_over.items():
        if name != "none":
            say(f"prior over {name}: {points(over.lift, over.ci)}{_and_saved(over.saving)}")
    if paid := result.team_over_vote:
        say(f"team over vote: {points(paid.lift, paid.ci)}{_and_saved(paid.saving)}")
    _other_agent(result)
    if len(result.arms) > 1:  # The arm `none` alone is served nothing.
        _families(result)
    for why, tasks in {"trained or gated on": result.left_out_tasks, "with errors": result.error_tasks}.items():
        if tasks:
            say(f"Left out {counted(len(tasks), 'task')} {why}: {result.named(tasks)}.")
    say(
        f"Next: open {report}."
        if report
        else "Next: `glow serve` serves the library. `--report FILE` plots a result, and `--show broken` prints runs."
    )


def _families(result: Evaluation) -> None:
    say()
    shown = result.families[:_FAMILY_ROWS]
    table(["Family served", "Tasks", *result.arms], ([f.name, f.n, *map(percent, f.hard.values())] for f in shown))
    if hidden := len(result.families) - len(shown):
        say(f"--report and --json show {counted(hidden, 'more family')}.")
    say(f"Recall abstained on {percent(result.abstained)} of the tasks.")


def _savings(result: Evaluation, of_other: bool = False) -> None:
    arms = (result.against if of_other and result.against else result).arms
    if not (by := next((arm.saving.by for arm in arms.values() if arm.saving), None)):
        return
    rows = []
    for name, arm in arms.items():
        compared = arm.saving.compared if arm.saving else ""
        rows.append([name, f"{arm.steps:.1f}", f"{arm.tokens:,.0f}", saved(arm.saving), compared, kept(arm.saving)])
    say()
    headers = f"{by.capitalize()} saved in percent [95%]", "Tasks compared", "Success kept"
    table(["Arm", "Steps a task", "Tokens a task", *headers], rows)
    say("A saving compares passing runs of the same task, so giving up saves nothing.")


def _and_saved(saving: Saving | None) -> str:
    return f"; {saving.by} saved in percent: {saved(saving) or 'unknown'}" if saving else ""


def _other_agent(result: Evaluation) -> None:
    if not (other := result.against):
        return
    say(f"\nThe other agent. {provenance(other)} Both together: {spending(result.usage + other.usage)}.")
    rows = []
    for name, arm in other.arms.items():
        gains = [None if name == "none" else arm, other.lead[name], other.lift_lead.get(name)]
        hard = [f"{each.hard:.1%}" for each in (result.arms[name], arm)]
        rows.append([name, *hard, *(points(gain.lift, gain.ci) if gain else "" for gain in gains)])
    table(["Arm", "First", "Other", "The other's lift", "First minus other", "Difference in lift"], rows)
    _savings(result, of_other=True)
    for name, over in other.over_none.items():
        say(f"The first with {name} over the other with none: {points(over.lift, over.ci)}")


def recalled(answer: Recall, has_steps: bool, explain: bool, json: bool) -> None:
    if json:
        return data(answer)
    if has_steps and not answer.next:
        note("The library has nothing to say after these steps.")
    else:
        say(answer.next or answer.context)
    if explain:
        _explain(answer)
    if not has_steps:
        _after_recall(explain)


def recalled_batch(queries: Sequence[Query], answers: Sequence[Recall], explain: bool, json: bool) -> None:
    for query, answer in zip(queries, answers, strict=True):
        if json:
            data(answer)
            continue
        names = ",".join(prior.name for prior in answer.priors)
        due = "" if query.steps is None else f"\t{one_line(answer.next or '')}"
        say(f"{names or '(none)'}\t{answer.score:.2f}\t{one_line(query.instruction)}{due}")
        if explain:
            _explain(answer)
    if not json:
        _after_recall(explain)


def _after_recall(explain: bool) -> None:
    # On stderr, so that stdout can be piped into a prompt.
    note("Next: `glow serve` answers over HTTP." if explain else "Next: --explain says why this was served.")


def _explain(answer: Recall) -> None:
    say(f"\nVersion {answer.version}, {'' if answer.verified else 'un'}verified. {answer.reason}")
    if answer.values:
        table(["Slot", "Value"], answer.values.items())
    if answer.candidates:
        rows = ([each.name, f"{each.score:.2f}", f"{each.confidence:.2f}"] for each in answer.candidates)
        table(["Candidate", "Score", "Confidence"], rows)


def serving(url: str, json: bool) -> None:
    data({"url": url}) if json else say(f"Serving on {url}\nNext: POST {url}/v1/recall, or read {url}/docs.")
    sys.stdout.flush()
