"""GLoW: a skill library for LLM agents.

import glow
recall = glow.Workspace().recall("How many crates are stored in Oslo?")
print(recall.context)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glow.errors import GlowError
    from glow.recall.result import Recall
    from glow.workspace import Workspace

__all__ = ["GlowError", "Recall", "Workspace"]

_HOMES = {"GlowError": "glow.errors", "Recall": "glow.recall.result", "Workspace": "glow.workspace"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `glow --help` pays for none of them.
    if name not in _HOMES:
        raise AttributeError(f"module 'glow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
