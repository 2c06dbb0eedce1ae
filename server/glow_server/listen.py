"""Running the app on a socket."""

import socket
import sys
from collections.abc import Callable

import uvicorn

from glow import GlowError, Workspace
from glow_server.app import make_app

_LOOPBACK = "127.0.0.1"


def listen(workspace: Workspace, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GlowError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with listener:
        workspace.recall("Load the embedder and the index before the first request.")
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}")
        sys.stdout.flush()
        uvicorn.Server(uvicorn.Config(make_app(workspace), log_level="warning")).run([listener])
