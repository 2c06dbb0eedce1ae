"""What a request must pass before any route sees it: its Host, its Origin, its token and the limits on its body."""

import asyncio
import hmac
import ipaddress
import re
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import lru_cache
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from glow import GlowError, NotFound, ServedLibrary
from glow_server.bodies import BODY_BYTES, mended, read_body, replaying
from glow_server.errors import failure, problem
from glow_server.peers import is_another_user
from glow_server.served import Catalogue

_BYTES_AT_ONCE = 16 * BODY_BYTES
_QUICK_BYTES = 2**16

_NAMED = re.compile(r"(/libraries/([^/]*))(.*)", re.S)
_GUARDED = ("/v1/", "/metrics", "/mcp")
_OF_A_NAMED_LIBRARY = ("/v1/", "/mcp", "/readyz")
"""Metrics and the other routes are about the whole server."""
_FOR_WRITERS = ("/v1/feedback", "/v1/runs", "/v1/draft")
_PRIVATE = (*_FOR_WRITERS, "/v1/usage", "/v1/trial", "/v1/results")
_NO_TOKEN = "Send a token, as `Authorization: Bearer TOKEN`."
_WRONG_TOKEN = "That token is wrong. Send this library's `server.read_token` or `server.write_token`."


class Guard:
    """It also gives each request its library: the default one, or that of `/libraries/NAME`."""

    def __init__(self, app: ASGIApp, catalogue: Catalogue) -> None:
        settings = catalogue.default.workspace.settings.server
        self._app = app
        self._catalogue = catalogue
        self._tokens = settings.read_token.get_secret_value(), settings.write_token.get_secret_value()
        self._hosts = {"localhost", *map(str.lower, settings.hosts)}
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, name, path = Headers(scope=scope), None, scope["path"]
        if self._catalogue.named and (named := _NAMED.fullmatch(path)):
            scope["root_path"], name, path = named.groups()
        try:
            self._check_place(headers)
            if path.startswith(_GUARDED if name is None else _OF_A_NAMED_LIBRARY):
                await self._guarded(headers, name, path, scope, receive, send)
            elif name is None or path == "/" or path.startswith("/static/"):
                scope["glow.library"] = None if name is not None else self._catalogue.default
                # No open route takes a body, so a client without a token cannot make the server parse one.
                await self._pass_on(b"", scope, receive, send)
            elif path:
                raise HTTPException(404, "Not Found")
            else:  # The dashboard's addresses are relative.
                raise HTTPException(307, "Add a slash.", {"Location": f"./{quote(name, safe='')}/"})
        except HTTPException as error:
            await problem(error.status_code, error.detail, error.headers)(scope, receive, send)
        except (GlowError, OSError) as error:  # A named library is not there, or cannot be loaded.
            await failure(error)(scope, receive, send)
        except asyncio.CancelledError:  # Uvicorn has stopped waiting for it. A recall has sent nothing by then.
            if not path.startswith("/v1/recall"):
                raise
            await problem(503, "The server is stopping.")(scope, receive, send)

    async def _guarded(
        self, headers: Headers, name: str | None, path: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        tokens = self._tokens_of(name)
        scope["glow.writes"] = _may_write(headers, tokens)
        if path.startswith(_FOR_WRITERS):
            check_writer(scope)
        if not tokens and scope["method"] != "POST" and path.startswith(_PRIVATE):
            await _check_user(scope)
        body = await read_body(headers, receive)
        if self._held + len(body) > _BYTES_AT_ONCE:
            raise HTTPException(503, f"The waiting bodies are at their limit of {_BYTES_AT_ONCE // 2**20} MB.")
        self._held += len(body)
        try:
            checked = mended(body) if len(body) < _QUICK_BYTES else await asyncio.to_thread(mended, body)
            if self._tokens_of(name) != tokens:  # A slow body must not outlast its token.
                raise HTTPException(503, "The library's tokens changed during the request.")
            async with self._opened(name) as scope["glow.library"]:
                await self._pass_on(checked, scope, receive, send)
        finally:
            self._held -= len(body)

    def _tokens_of(self, name: str | None) -> tuple[str, str] | None:
        """None where it is open to all. A server with tokens has no open library, and does not say which exist."""
        tokens = self._tokens
        if name is not None and self._catalogue.named:
            try:
                tokens = self._catalogue.named.tokens(name)
            except NotFound:
                if not any(self._tokens):
                    raise
                tokens = "", ""
        return tokens if any(tokens) or any(self._tokens) else None

    def _opened(self, name: str | None) -> AbstractAsyncContextManager[ServedLibrary]:
        named = self._catalogue.named
        return named.open(name) if named and name is not None else nullcontext(self._catalogue.default)

    async def _pass_on(self, body: bytes, scope: Scope, receive: Receive, send: Send) -> None:
        # Every body is JSON, whatever `curl -d` calls it. The check on Origin is what keeps web pages out.
        kept = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
        scope["headers"] = [*kept, (b"content-type", b"application/json")]
        await self._app(scope, replaying(body, receive), send)

    def _check_place(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # A web page can point a name of its own at this machine, but not an address.
        if (name := _name_in(host)) is not None and name not in self._hosts:
            raise HTTPException(403, "This server does not answer to that Host: add the name to `server.hosts`.")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "This server does not answer pages of another origin.")


def _may_write(headers: Headers, tokens: tuple[str, str] | None) -> bool:
    if tokens is None:
        return True
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    reads, writes = (bool(token) and hmac.compare_digest(given, token.encode()) for token in tokens)
    if scheme.lower() != b"bearer" or not (reads or writes):
        cause = _WRONG_TOKEN if scheme.lower() == b"bearer" and given else _NO_TOKEN
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    return writes


async def _check_user(scope: Scope) -> None:
    """Without a token, the private store stays its owner's, as it is on disk."""
    if scope.get("client") and await asyncio.to_thread(is_another_user, scope["client"][1], scope["server"][1]):
        raise HTTPException(403, "Only the server's own user may read this, unless `server.write_token` is set.")


def check_writer(scope: Scope) -> None:
    if not scope["glow.writes"]:
        raise HTTPException(403, "This needs the write token, `server.write_token`.")


@lru_cache(16)
def _name_in(host: str) -> str | None:
    """Without the port. None for an IP address."""
    name = re.sub(r":\d*$", "", host).strip("[]")
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name
    return None
