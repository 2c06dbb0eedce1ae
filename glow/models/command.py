"""A command as a chat model, such as a coding agent's print mode."""

from pathlib import Path

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from glow.config import RunSettings
from glow.errors import ModelError
from glow.models.chat import CHARACTERS_PER_TOKEN, Reply, Request
from glow.processes import PROMPT, run_process, split_command
from glow.records import Usage


class CommandModel:
    """The prompt goes in place of `{prompt}`, or else to stdin. The reply is stdout, and its tokens are estimated."""

    def __init__(self, command: str, settings: RunSettings) -> None:
        self.identity = f"command:{command}"
        self._words = split_command(command, "model")
        self._settings = settings

    def complete(self, request: Request) -> Reply:
        if request.tools:
            raise ModelError("A command model cannot call `agent.tools`: use `agent.environment`, or an endpoint.")
        messages = request.messages
        turns = (f"{message['role']}: {message['content']}" for message in messages)
        prompt = messages[0]["content"] if len(messages) == 1 else "\n\n".join(turns)
        text = Retrying(
            retry=retry_if_exception_type(ModelError),
            stop=stop_after_attempt(self._settings.retries + 1),
            wait=wait_exponential(0.5, max=30),
            reraise=True,
        )(self._run, prompt)
        read, written = (len(part) // CHARACTERS_PER_TOKEN for part in (prompt, text))
        return Reply(text=text, usage=Usage(input_tokens=read, output_tokens=written))

    def _run(self, prompt: str) -> str:
        words = [word.replace(PROMPT, prompt) for word in self._words]
        finished = run_process(words, prompt if words == self._words else "", Path.cwd(), self._settings.timeout)
        if finished.code != 0:
            cause = "it did not finish" if finished.code is None else finished.complaint
            raise ModelError(f"The model {self.identity} failed ({cause}).")
        return finished.stdout
