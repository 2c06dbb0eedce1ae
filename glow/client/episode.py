"""A server's answer, and the attempts that an agent makes with it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from glow.context import as_messages
from glow.errors import GlowError, ModelError
from glow.recall.limits import Steps
from glow.recall.result import Recall
from glow.records import Run, Step

if TYPE_CHECKING:
    from glow.models.chat import ChatModel

log = logging.getLogger("glow")

_FEEDBACK_WORDS = 60


class Answer(Recall):
    """A recall from a server."""

    __slots__ = ("_ask",)  # No field or private attribute, since those are compared and pickled.

    recall_id: str | None
    """What feedback names. Null when offline."""
    offline: bool = False
    """No server answered, so this is the last base prior seen, or from `after` lacks `next`. `reason` has the cause."""

    def after(self, steps: Steps) -> Any:
        """The same answer, with `next` for a run that has come this far. With an `AsyncClient`, await it.

        It asks the server for this answer's version, and is not counted as a recall.
        """
        if not (ask := getattr(self, "_ask", None)):
            raise GlowError(
                "A copy of an answer has no client to ask for the next step. "
                "Call the client's `recall(instruction, steps=steps, version=answer.version_hash)`."
            )
        return ask(steps)


class Episode:
    """Attempts at one task. Show `context` or `messages` to the agent before each, and `record` it afterwards."""

    id: str
    instruction: str
    recall: Answer
    context: str
    runs: list[Run]
    submitted: bool
    """Once the episode has ended: whether the server has all its runs."""

    def __init__(
        self,
        id: str,
        instruction: str,
        recall: Answer,
        model: "ChatModel | None",
        ask_next: Callable[[Steps], Any],
        project: str | None = None,
    ) -> None:
        self.id = id
        self.instruction = instruction
        self.recall = recall
        self.context = recall.context
        self.runs = []
        self.submitted = False
        self._model = model
        self._ask_next = ask_next
        self._project = project

    @property
    def messages(self) -> list[dict[str, str]]:
        """`context` as chat turns."""
        return self.recall.messages if self.context == self.recall.context else as_messages(self.context)

    def next(self, steps: Steps) -> Any:
        """What to do after this attempt's steps so far: a text, or None. With an `AsyncClient`, await it.

        It comes from the version that the episode began with, and is not counted as a recall.
        """
        return self._ask_next(steps)

    @property
    def passed(self) -> bool:
        """Whether any attempt has."""
        return any(run.passed for run in self.runs)

    def record(
        self,
        answer: JsonValue = None,
        *,
        steps: Sequence[Step | Mapping[str, JsonValue]] = (),
        success: bool | None = None,
        score: float | None = None,
        feedback: str = "",
    ) -> None:
        """Keep an attempt, and rewrite the local skill in `context`."""
        from glow.config import Settings
        from glow.distill.attempts import next_context
        from glow.distill.traces import own_failures
        from glow.distill.wording import clip
        from glow.sources.scrubbing import Scrubber

        attempt = {"answer": answer, "steps": list(steps), "success": success, "score": score, "feedback": feedback}
        label = {"id": f"{self.id}-{len(self.runs) + 1}", "time": datetime.now(UTC).isoformat()}
        run = Run.model_validate({"instruction": self.instruction, "project": self._project, **label, **attempt})
        run = Scrubber(Settings()).run(run)
        self.runs.append(run)
        # GLoW keeps its own verifier's words from an agent, but these are the caller's to give.
        said = f"- Feedback: {clip(run.feedback, _FEEDBACK_WORDS)}" if feedback and own_failures([run]) else ""
        try:
            self.context = next_context(self.recall.context, self.runs, None if run.passed else self._model, said)
        except ModelError as error:
            log.warning("%s The local skill is mined instead.", error)
            self.context = next_context(self.recall.context, self.runs, None, said)
