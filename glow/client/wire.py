"""How to reach a server, and what its replies mean."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx2
from pydantic import ValidationError

from glow.errors import GlowError

Item = TypeVar("Item")

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PIECE_ITEMS = 64
_PIECE_BYTES = 2**18


class Failed(GlowError):
    """A request had no usable reply. `status` is set where a GLoW server said why."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def http_options(url: str, token: str | None, timeout: float) -> dict[str, Any]:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise GlowError("The server's address must be a URL, such as http://127.0.0.1:8765.")
    token = (os.environ.get("GLOW_TOKEN", "") if token is None else token).strip()
    if not token.isprintable():
        raise GlowError("The token holds a character that no token has.")
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    # A proxy would take a loopback address for its own.
    return {"base_url": address, "headers": headers, "timeout": timeout, "trust_env": address.host not in _LOOPBACK}


def trace_headers() -> dict[str, str]:
    """They put the server's spans into the caller's trace. Whoever has a span has imported OpenTelemetry."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers


@contextmanager
def explained() -> Iterator[None]:
    """Around a request and the reading of its reply: whatever goes wrong there is `Failed`."""
    try:
        yield
    except httpx2.TimeoutException:
        raise Failed("The server did not answer in time.") from None
    except httpx2.HTTPStatusError as error:
        raise _refusal(error.response) from None
    except httpx2.HTTPError as error:
        raise Failed(f"Cannot reach the server: {str(error).rstrip('.') or type(error).__name__}.") from None
    except ValidationError:
        raise Failed("The server did not answer as GLoW does: check its address.") from None


def _refusal(response: httpx2.Response) -> Failed:
    lead = f"The server answered {response.status_code}"
    try:
        return Failed(f"{lead}: {response.json()['error']}", response.status_code)
    except (ValueError, LookupError, TypeError):
        return Failed(f"{lead}.")


def pieces(items: Sequence[Item]) -> Iterator[list[Item]]:
    """In order, each within the server's limits and quick to answer."""
    piece, room = list[Item](), _PIECE_BYTES
    for item in items:
        size = len(json.dumps(item))
        if piece and (size > room or len(piece) == _PIECE_ITEMS):
            yield piece
            piece, room = [], _PIECE_BYTES
        piece.append(item)
        room -= size
    if piece:
        yield piece
