"""Which tasks and arms an evaluation has, settled before any run is made."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from glow.config import GateSettings
from glow.errors import GlowError
from glow.evaluate.arms import ArmContexts, flat_arm, make_arm
from glow.execution.recalling import recall_tasks
from glow.gate.recognition import unseen_and_seen, warn_left_out
from glow.parts import Parts
from glow.records import Library, Task, Version

log = logging.getLogger("glow")


@dataclass(frozen=True)
class Study:
    name: str
    """Of the library under test."""
    library: Library
    tasks: Sequence[Task]
    served: Sequence[str | None]
    """For each task, the name of the family that recall serves it."""
    arms: Mapping[str, ArmContexts]
    trials: int
    left_out: Sequence[Task]
    scrub: Callable[[str], str]
    """For what a result quotes of a task."""
    gate: GateSettings
    """They say what to judge by, and within which margin of success."""


def design(
    parts: Parts, tasks: Sequence[Task], libraries: Mapping[str, Library], arms: Sequence[str], trials: int
) -> Study:
    """The last library is the one under test. Each earlier one becomes an arm of its own name."""
    seen = {task for library in libraries.values() for task in (*library.trained_on, *library.gated_on)}
    seen |= {task for decision in parts.store.decisions() for task in decision.gate_tasks}
    unseen, known = unseen_and_seen(tasks, seen)
    if not unseen:
        raise GlowError("The library was trained or gated on every one of these tasks: give hold-out tasks.")
    warn_left_out(known, "task", "that the library was trained or gated on")
    *others, (name, library) = libraries.items()
    if not library.priors and set(arms) != {"none"}:
        log.warning("There are no family priors in %s. `--draft` or `--version N` measures another library.", name)

    def arm_of(arm: str, library: Library) -> ArmContexts:
        if arm == "flat":
            embedder = parts.routing_embedder_of(library) if library.embedder else parts.embedder
            return flat_arm(library, unseen, parts.runs.all(), embedder, parts.settings)
        return make_arm(arm, library, len(unseen), partial(parts.served, library, unseen), parts.settings)

    made = {arm: arm_of(arm, library) for arm in dict.fromkeys(["none", *arms])}
    made |= {other: arm_of("prior", older) for other, older in others}
    recalls = recall_tasks(parts.recaller(Version(library=library)), unseen)
    served = [each.name for each in recalls]
    return Study(name, library, unseen, served, made, trials, known, parts.scrubber.text, parts.settings.gate)
