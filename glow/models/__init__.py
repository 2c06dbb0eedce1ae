"""Chat models and embedders."""

import os

from glow.config import Settings
from glow.models.chat import ChatModel


def endpoint_address(settings: Settings) -> str:
    """Empty for OpenAI's own."""
    return os.environ.get("OPENAI_BASE_URL") or settings.base_url


def open_model(name: str, settings: Settings) -> ChatModel:
    """`local:NAME`, `command:PROGRAM ARGS`, or else a model of the OpenAI-compatible endpoint."""
    kind, _, rest = name.partition(":")
    if kind == "local":
        from glow.models.local import LocalModel

        return LocalModel(rest, settings.seed)
    if kind == "command":
        from glow.models.command import CommandModel

        return CommandModel(rest, settings.run)
    from glow.models.endpoint import EndpointModel

    return EndpointModel(name, endpoint_address(settings), settings)
