"""What a recall answers. The JSON of `Recall` is the contract of `glow recall` and of the server."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from glow.errors import GlowError
from glow.recall.filling import fill, fill_action
from glow.recall.following import Guide
from glow.records import Record, Step
from glow.records.blocks import Blocks


class Example(Record):
    """A worked example: an instruction and the actions that solved it, a line each."""

    instruction: str
    actions: list[str]


class Procedure(Record):
    """A prior in structured form."""

    when: str = ""
    steps: list[str] = []
    pitfalls: list[str] = []
    examples: list[Example] = []

    @classmethod
    def of(cls, blocks: Blocks) -> "Procedure":
        """A prior's blocks as plain strings, without the tasks that its examples came from."""
        return cls(
            when=blocks.condition,
            steps=[step.render() for step in blocks.steps],
            pitfalls=[pitfall.text for pitfall in blocks.pitfalls],
            examples=[Example(instruction=each.instruction, actions=each.actions) for each in blocks.examples],
        )

    def filled(self, values: Mapping[str, str]) -> "Procedure":
        """With these values in its slots."""
        return Procedure(
            when=fill(self.when, values),
            steps=[fill(step, values) for step in self.steps],
            pitfalls=[fill(pitfall, values) for pitfall in self.pitfalls],
            examples=[
                Example(
                    instruction=fill(each.instruction, values),
                    actions=[fill_action(action, values) for action in each.actions],
                )
                for each in self.examples
            ],
        )


class ServedPrior(Record):
    """A family prior that fits the instruction."""

    family: str
    name: str
    score: float
    text: str
    procedure: Procedure
    """`text` in structured form."""


class StandingPrior(Record):
    """A prior that comes with every request in its project."""

    family: str
    name: str


class Candidate(Record):
    """A family that was considered, served or not."""

    family: str
    name: str
    score: float
    """The cosine between the instruction and the nearest of the family's texts, by embedding or by wording.

    For a prior without members it is raised by the terms that the two share.
    """
    confidence: float
    """The probability that its prior is right. Candidates are ranked by it, after those that are served."""


class Recall(Record):
    """The context for one instruction, and why it is that one."""

    version: int
    version_hash: str
    """Names the version in every copy of the library. A git merge can change its number."""
    family: str | None
    """Null when no family fits."""
    name: str | None
    score: float
    """The best candidate's score, which `recall.threshold` applies to; 0 without a candidate."""
    verified: bool
    """Whether the version passed the gate."""
    context: str
    """What to show the agent: the base prior, the standing priors, then those that fit, filled in for the request."""
    values: dict[str, str] = {}
    """By slot, the values that were found in the request. A slot that is not found stays a slot."""
    messages: list[dict[str, str]] = []
    """The context as chat turns, to go before the request. An example of one action is an earlier exchange."""
    next: str | None = None
    """Given `steps`: a line or two on what to do now. Null where neither the prior nor a fix has anything to say."""
    followed: bool = False
    """Whether `next` follows the served prior step by step."""
    has_fixes: bool = False
    """Whether `next` can give a fix after an error. Where this and `followed` are false, it is always null."""
    priors: list[ServedPrior]
    base: str
    standing: str = ""
    """The part of `context` that comes with every request in this project."""
    standing_priors: list[StandingPrior] = []
    """The priors in `standing`."""
    reason: str
    """Why it served or abstained, in a sentence."""
    candidates: list[Candidate]
    borrowed: SkipJsonSchema[list[str]] = Field([], exclude=True, repr=False)
    """The borrowed examples that end `context`."""
    guide: SkipJsonSchema[Guide | None] = Field(None, exclude=True, repr=False)
    """Works out `next` for any steps. It is None where `next` is always null, and is no part of the JSON."""

    def after(self, steps: Sequence[Step | Mapping[str, Any]]) -> "Recall":
        """The same answer, with `next` for a run that has come this far."""
        if not self.guide and (self.followed or self.has_fixes):
            raise GlowError("An answer that was rebuilt from JSON cannot give the next step: recall with `steps`.")
        return self.model_copy(update={"next": self.guide.next(steps) if self.guide else None})
