"""Worked examples as a small model needs them. Shown `'<city>'`, it copies the placeholder or respells the value."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle

from glow.procedure import Example

_NAMES = ("marlow", "east tindal", "corvin", "ashby", "delmar")
_QUOTED = re.compile(r"""['"]%?(<[\w-]+>)%?['"]""")


def acted_out(examples: Sequence[Example]) -> list[Example]:
    """With a made-up name for each quoted value of the instruction. A lone example comes twice, to show what varies."""
    names = cycle(_NAMES)
    twice = len(examples) == 1 and _blanks(examples[0])
    return [_filled(example, names) for example in [*examples] * (2 if twice else 1)]


def _blanks(example: Example) -> list[str]:
    quoted = dict.fromkeys(blank for action in example.actions for blank in _QUOTED.findall(action))
    return [blank for blank in quoted if blank in example.instruction]


def _filled(example: Example, names: Iterator[str]) -> Example:
    texts = [example.instruction, *example.actions]
    for blank, name in zip(_blanks(example), names, strict=False):
        texts = [text.replace(blank, name) for text in texts]
    return Example(instruction=texts[0], actions=texts[1:])
