"""What the rest of GLoW may ask of an action. An adapter subclasses `Action`, and overrides what differs."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from glow.actions.spelling import Spelling, addresses


@dataclass(frozen=True)
class Slot:
    """A value in an action's text, and its role, which a placeholder for it is named after."""

    start: int
    end: int
    role: str
    value: str
    stem: str
    """The value as an instruction would name it: `mug` for `mug 2`."""

    @classmethod
    def at(cls, text: str, start: int, end: int, role: str) -> "Slot":
        return cls(start, end, role, text[start:end], text[start:end])


@dataclass(frozen=True)
class Action:
    text: str
    operation: str
    """The same for two actions that differ only in their values."""
    slots: tuple[Slot, ...] = ()
    """From left to right, without overlap."""
    flags: str = ""
    reads: bool = False
    """It shows files, and changes none."""
    edits: bool = False
    """It changes the text of a file."""
    via_tool: bool = False
    """The agent wrote it as a tool call, or inside one."""

    is_speech: ClassVar[bool] = False
    """Words for a person, who may reply."""
    is_note: ClassVar[bool] = False
    """The agent's own thought or plan, which changes nothing."""
    is_plain_words: ClassVar[bool] = False
    """It has no syntax of its own. It may be a reply, and its values are told from its other words by guessing."""
    is_summary: ClassVar[bool] = False
    """`text` only sums it up, so an agent could not copy it."""
    stands_alone: ClassVar[bool] = False
    """One such action can solve a whole task, and the others of its run only explore."""
    has_name: ClassVar[bool] = True
    """`operation` is a name that a rule or a family can be worded with, and not the outline of a whole statement."""
    name_is_vague: ClassVar[bool] = False
    """`operation`, such as `python`, may say too little without the rest of `text`."""
    is_purpose_built: ClassVar[bool] = False
    """The operation was made for the agent's job: its name says what it does, and its result may decide the rest."""
    takes_one_item: ClassVar[bool] = False
    """Repeating it for item after item is one step."""
    has_named_arguments: ClassVar[bool] = False
    """Its slots' roles are the names that the agent gave its arguments by."""
    has_exact_values: ClassVar[bool] = False
    """Its grammar marks every value, so one that neither the task nor an observation gave belongs to the procedure."""
    has_composed_values: ClassVar[bool] = False
    """A value may be text of the agent's own making, such as a script, in which only some words are the task's."""
    acts_in_a_world: ClassVar[bool] = False
    """It handles numbered things, such as `mug 2`, in a world where it matters where the agent stands."""
    can_be_set_up: ClassVar[bool] = True
    """If it is refused, and works after one other action, that action was the remedy."""

    @property
    def acts(self) -> bool:
        return not (self.is_speech or self.is_note)

    @property
    def procedure(self) -> str:
        """The same for two actions that do one thing in different forms."""
        return self.operation

    @property
    def name(self) -> str:
        """The part of `operation` that says what it does: `find_order` of `shop.find_order.run`."""
        return self.operation

    @property
    def arguments(self) -> tuple[Slot, ...]:
        """Its slots, but with each list as one value, since lists differ in length from call to call."""
        return self.slots

    def with_arguments(self, values: Sequence[str]) -> str:
        """Its text with a new value for each of `arguments`."""
        text = self.text
        for slot, value in reversed(list(zip(self.arguments, values, strict=True))):
            text = text[: slot.start] + value + text[slot.end :]
        return text

    @property
    def only_looks(self) -> bool:
        """It changes nothing, so it is a step only if something follows from what it showed."""
        return self.reads

    @property
    def may_search(self) -> bool:
        """Several such actions may be tries of which only one counted."""
        return True

    @property
    def is_lookup(self) -> bool:
        """Its name says that it changes nothing."""
        return False

    @property
    def subjects(self) -> frozenset[str]:
        """The fixed things that it works on, such as tables and columns. Variants of one procedure share most."""
        return frozenset()

    @property
    def picks_by_key(self) -> bool:
        """One of its values is an internal key, which no task would give."""
        return False

    @property
    def script(self) -> Slot | None:
        """The value that names a script which it runs."""
        return None

    @property
    def written_paths(self) -> tuple[str, ...]:
        """The files whose text it gives."""
        return ()

    @property
    def outline(self) -> str:
        """A form without values, for where `text` is too long to show."""
        return f"{self.operation} …"

    @property
    def runs_a_download(self) -> bool:
        return False

    @cached_property
    def spelling(self) -> Spelling:
        """How a tool's output could have told the agent to do this. By default, by holding its whole text."""
        return Spelling.of_literals([self.text], addresses(self.text)) if self.acts else Spelling()

    def literal(self, value: str, quote: str) -> str:
        """A value as this kind of action must spell it, so that it stays a value. `quote` is the mark around it."""
        if quote == "'":
            return repr(f'{value}"')[1:-2]  # With a double quote in it, Python picks single ones.
        return json.dumps(value, ensure_ascii=False)[1:-1] if quote else value

    def after(self, earlier: Iterable["Action"]) -> "Action":
        """The action, with what it leaves unsaid filled in from the run's earlier actions, newest first."""
        return self


class Speech(Action):
    is_speech = True


class Note(Action):
    is_note = True
