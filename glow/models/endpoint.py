"""Any OpenAI-compatible endpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai

from glow.config import Settings
from glow.errors import ModelError
from glow.models.chat import Reply, Request, ToolCall
from glow.records import Usage


def connect(settings: Settings, base_url: str | None) -> openai.OpenAI:
    """The SDK backs off and retries on 408, 409, 429, 5xx and lost connections."""
    # Local servers need no key, but the SDK insists on one.
    key = os.environ.get("OPENAI_API_KEY") or settings.api_key.get_secret_value() or "none"
    return openai.OpenAI(base_url=base_url, api_key=key, max_retries=settings.run.retries, timeout=settings.run.timeout)


@contextmanager
def explained(identity: str) -> Iterator[None]:
    try:
        yield
    except openai.AuthenticationError:
        raise ModelError(f"The model {identity} refused the key: check OPENAI_API_KEY.") from None
    except openai.APIStatusError as error:
        raise ModelError(f"The model {identity} answered {error.status_code}: {error.response.text[:200]}") from None
    except openai.APIConnectionError:
        raise ModelError(f"Cannot reach the model {identity}: check its address and that it is running.") from None


class EndpointModel:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._settings = settings
        self._client = connect(settings, os.environ.get("OPENAI_BASE_URL") or settings.base_url or None)
        url = self._client.base_url
        self.identity = f"{name} at {url.copy_with(username=None, password=None)}"
        # OpenAI's newer models refuse `max_tokens`, which is the only name that some other servers know.
        self._limit = "max_completion_tokens" if url.host == "api.openai.com" else "max_tokens"

    def complete(self, request: Request) -> Reply:
        options: dict[str, Any] = {"messages": request.messages, "temperature": request.temperature}
        options[self._limit] = request.max_tokens
        if request.tools:
            options["tools"] = request.tools
        with explained(self.identity):
            completion = self._client.chat.completions.create(model=self._name, **options)
        if not getattr(completion, "choices", None):
            raise ModelError(f"The model {self.identity} did not answer with a chat completion.")
        choice = completion.choices[0]
        return Reply(
            text=choice.message.content or "",
            tool_calls=[
                ToolCall(id=call.id, name=call.function.name, arguments=call.function.arguments)
                for call in choice.message.tool_calls or []
            ],
            usage=self._priced(completion.usage),
            cut=choice.finish_reason == "length",
            reasoned=any(getattr(choice.message, key, None) for key in ("reasoning_content", "reasoning")),
        )

    def _priced(self, usage: Any) -> Usage:
        read, written = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
        cost = (read * self._settings.input_price + written * self._settings.output_price) / 1e6
        return Usage(input_tokens=read, output_tokens=written, cost=cost)
