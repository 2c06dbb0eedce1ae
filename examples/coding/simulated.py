"""A simulated model for mini-swe-agent, to try the example without a key. It shows the wiring, and measures nothing.

It makes the right edit, but runs the tool that must follow only if its prompt names that tool. Told that an earlier
attempt failed, it runs the tests first, and so finds the tool.
"""

import re
from typing import Any

from minisweagent.models.test_models import DeterministicModel, make_output

_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Model(DeterministicModel):
    def __init__(self, **config: Any) -> None:
        super().__init__(outputs=[], cost_per_call=0, **config)

    def query(self, messages: list[dict[str, str]], **options: Any) -> dict[str, Any]:
        if not self.config.outputs:
            commands = [*_commands("\n".join(message["content"] for message in messages)), _SUBMIT]
            self.config.outputs = [make_output("", [{"command": command}], cost=0) for command in commands]
        reply: dict[str, Any] = super().query(messages, **options)
        return reply


def _commands(prompt: str) -> list[str]:
    task = prompt.rpartition("Please solve this issue: ")[2].splitlines()[0]
    if asked := re.fullmatch(r"Change the default (\w+) to (\d+)\.", task):
        name, value = asked.groups()
        edit = ["cat defaults.conf", f"sed -i.bak 's/^{name} = .*/{name} = {value}/' defaults.conf"]
        tool = "tools/generate.py"
    elif asked := re.fullmatch(r"Add a text column (\w+) to the (\w+) table\.", task):
        column, table = asked.groups()
        edit = ["ls migrations", f"echo 'ALTER TABLE {table} ADD COLUMN {column} TEXT;' > migrations/002_{column}.sql"]
        tool = "tools/dump_schema.py"
    else:
        return []
    if tool in prompt:
        return [*edit, f"python {tool}"]
    return [*edit, "pytest -q", f"python {tool}"] if "earlier attempts" in prompt else edit
