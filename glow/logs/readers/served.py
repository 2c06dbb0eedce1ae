"""What GLoW itself gave an agent, which must not come back as evidence."""

import re
from tempfile import gettempdir

import re2

from glow.context import CLOSE, EXAMPLES_FOLLOW, OPEN
from glow.records import Step

OWN_RUN = "it is of a run that GLoW itself started, on a task"

# A line break may be escaped, where the context stands inside JSON.
_CONTEXT = re.compile(rf"{OPEN}(?:\r?\n|\\+n)(?:(?!{OPEN}).)*?{CLOSE}\s*", re.S)
_EXAMPLES = re.compile(rf"\n{EXAMPLES_FOLLOW}(\d{{1,3}})\.\n{CLOSE}")
_MARKED_BLOCK = re.compile(r"<!-- glow:(?:notes:)?begin [\w ]+ -->.*?(?:<!-- glow:(?:notes:)?end -->\s*|\Z)", re.S)
_OWN_TOOL = re.compile(r"(?:mcp\W*_*)?glow[_.:/-]+(?:recall|report_outcome)\(")
_TOOL = re.compile(r"(?:[\w.-]*[_.])?(?:recall|report_outcome)\(")
_SHELL = r'(?:[\w.]+\(\{"(?:command|cmd)": ")?'
_OWN_COMMAND = re.compile(rf"{_SHELL}glow (?:recall|show)\b")
# An exported skill is like any other, so none is kept: its text was given to the agent, not found out by it.
_SKILL_READ = re2.compile(rf"(?:Read\(|{_SHELL}(?:cat|sed -n|head) )[^&|;>]*skills/[\w./-]+/SKILL\.md[^&|;>]*$")
_FRONT_MATTER = re.compile(r"---(?!-).{0,500}?\bdescription:", re.S)
# Where `glow.processes.working_folder` makes one, in the usual places for temporary files.
_WORKING_FOLDER = re.compile(r"/(?:tmp|T)/glow-[a-z0-9_]{8}(?:/|$)")


def is_own_folder(folder: str | None) -> bool:
    """GLoW itself ran the agent there, on a task that may be the gate's."""
    if not folder:
        return False
    return bool(_WORKING_FOLDER.search(folder.replace(f"{gettempdir()}/", "/tmp/", 1)))


def unserved(text: str) -> str:
    if CLOSE in text:
        text = _CONTEXT.sub("", text)
    return _MARKED_BLOCK.sub("", text) if "<!-- glow:" in text else text


def examples_after(text: str) -> int:
    """How many of the exchanges that follow a message with this text are a context's worked examples."""
    return int(found[1]) if CLOSE in text and (found := _EXAMPLES.search(text)) else 0


def only_fetches(step: Step) -> bool:
    """It asks GLoW or loads a skill, and so is no part of how the task was done."""
    if _OWN_TOOL.match(step.action) or _OWN_COMMAND.match(step.action) or step.action.startswith("Skill("):
        return True
    if "SKILL.md" in step.action and _SKILL_READ.match(step.action):
        return True
    return bool(_TOOL.match(step.action)) and "recall_id" in step.action + step.observation


def observed(action: str, text: str) -> str:
    """A tool's output without what GLoW served in it."""
    return "" if "SKILL.md" in action and _FRONT_MATTER.search(text) else unserved(text)
