"""What `init`, `learn`, `eval`, `recall` and `serve` print."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from glow.cli.output import data, note, say, table
from glow.cli.views.decisions import learning_round, next_step
from glow.cli.views.hold_out_runs import hold_out_runs
from glow.figures import counted, kept, percent, points, provenance, saved, spending
from glow.text import one_line

if TYPE_CHECKING:
    from glow import Evaluation, Learned, Query, Recall, Started
    from glow.records.savings import Saving

_FAMILY_ROWS = 12
_UNFOLLOWED = (
    "{0} is served without next steps. Either screening found the agent no worse without them, which `glow why {0}` "
    "shows, or it has no sequence of steps that its runs kept to."
)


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
    say()
    for number, (made, rival) in enumerate(zip(result.decisions, result.rivals, strict=True), 1):
        learning_round(number, made, rival)
    leading = next((each for each in result.decisions if each.verdict == "accepted"), result.decisions[-1])
    say(f"In all, for training, screening and the gate. {provenance(result)}")
    say(f"{result}\nNext: {next_step(leading)}")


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
    say(f"Next: open {report}." if report else f"Next: {_after_evaluation(result)}")


def _after_evaluation(result: Evaluation) -> str:
    arm, is_draft = result.arms[result.main_arm], result.library == "the draft"
    if not result.any_passed:
        return "no run passed, so check the verifier. `--show failed` prints the answers."
    if result.library == "version 0":
        return "`glow learn TASKS --agent A` makes a library to measure."
    if len(result.arms) == 1:
        return "the same command without `--arms none` measures the library against this."
    if arm.ci[1] < 0:
        undo = "" if is_draft else ", and `glow rollback VERSION` goes back to an earlier one"
        return f"{result.library} does harm. `--show broken` prints the runs{undo}."
    saves = arm.saving and arm.saving.ci and arm.saving.ci[0] > 0 and arm.saving.non_inferior
    if arm.ci[0] > 0 or saves:
        use = "`glow gate TASKS --agent A` can make the draft live" if is_draft else "`glow serve` serves the library"
        return f"{use}. `--report FILE` plots a result, and `--show broken` prints runs."
    if arm.lift > 0 or (arm.saving and (arm.saving.share or 0) > 0):
        return "the gain may be luck, so measure on more tasks, or with more `--trials`."
    return "no gain was measured. `--show failed` prints the runs, and `glow hone TASKS --agent A` mends priors."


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


def recalled(answer: Recall, has_steps: bool, explain: bool, home: Path, json: bool) -> None:
    if json:
        return data(answer)
    if text := answer.next if has_steps else answer.context:
        say(text)
    if not (answer.priors or answer.next):
        note("No family's prior fits." + f" {answer.reason}" * (not explain))
    elif has_steps and not answer.next:
        note("The prior has nothing to say after these steps." if answer.followed else _UNFOLLOWED.format(answer.name))
    if explain:
        _explain(answer)
    if not (has_steps and answer.version):
        _after_recall([answer], explain, home)


def recalled_batch(queries: Sequence[Query], answers: Sequence[Recall], explain: bool, home: Path, json: bool) -> None:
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
        _after_recall(answers, explain, home)


def _after_recall(answers: Sequence[Recall], explain: bool, home: Path) -> None:
    if not any(answer.version for answer in answers):
        step = f"`glow learn` makes a library in {home}, where none is live. GLOW_HOME names another folder."
    elif explain:
        step = "`glow serve` answers over HTTP."
    elif any(answer.priors for answer in answers):
        step = "--explain says why this was served."
    else:
        step = "--explain shows the candidates, and `glow families` the kinds of task that the library knows."
    note(f"Next: {step}")  # On stderr, so that stdout can be piped into a prompt.


def _explain(answer: Recall) -> None:
    say(f"\nVersion {answer.version}, {'' if answer.verified else 'un'}verified. {answer.reason}")
    if answer.values:
        table(["Slot", "Value"], answer.values.items())
    if answer.candidates:
        rows = ([each.name, f"{each.confidence:.2f}", f"{each.score:.2f}"] for each in answer.candidates)
        table(["Candidate", "Confidence", "Score"], rows)
        say("The best has the highest confidence, the chance that its prior is right. Score is likeness alone.")


def serving(url: str, json: bool) -> None:
    data({"url": url}) if json else say(f"Serving on {url}\nNext: POST {url}/v1/recall, or read {url}/docs.")
    sys.stdout.flush()
