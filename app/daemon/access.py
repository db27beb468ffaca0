"""Who may talk to the daemon. Every request passes here before it reaches a route."""

import hmac
import logging
import secrets
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from urllib.parse import unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rascan.acquisition.author import AUTHOR, Author
from rascan.core.errors import StorageError
from rascan.core.files import write_atomically
from rascan.daemon.permissions import IS_ADMITTED, allowed_at, may
from rascan.daemon.sessions import Sessions

MAX_BODY_BYTES = 64 * 1024
"""The longest note fits, in any script."""

_SHORTEST_TOKEN = 20
_AT_THE_BENCH = Author("link")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_log = logging.getLogger(__name__)


def token_in(path: Path) -> str:
    """The home's token, made on first use. Without the file, the next start makes another."""
    if not path.exists():
        write_atomically(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    token = path.read_text(errors="replace").strip()
    if len(token) < _SHORTEST_TOKEN or not token.isascii():
        raise StorageError(f"{path} holds no usable token. Delete it, and a new one is made.")
    return token


def link_key(token: str) -> str:
    """What the link holds in a home with users. It opens the page, and no record."""
    return hmac.new(token.encode(), b"bench link", "sha256").hexdigest()[:40]


class Gate:
    """The check of each request's host, origin and sender, before it reaches a route.

    The API takes a bearer token, the home's or a session's, which no other site's request has.
    The page's own files cannot be asked for with a header, and take a cookie. Browsers send
    cookies to every port of a host, so that one is derived from the token and opens no record.
    It does open signing in and Stop, so that whoever sees the page can stop the laser.
    """

    def __init__(
        self, app: ASGIApp, token: str, origins: Collection[str], sessions: Sessions
    ) -> None:
        self._app, self._token, self._origins, self._sessions = app, token, origins, sessions
        self._hosts = {origin.partition("://")[2] for origin in origins}
        derived = hmac.new(token.encode(), b"bench page", "sha256").hexdigest()
        self._cookie_name, self._cookie = f"rascan-{derived[:8]}", derived[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if self._came_by_link(request):
                    headers.append("Set-Cookie", self._set_cookie(scope["scheme"]))
            await send(message)

        try:
            author = self._author(request)
            refused = self._refusal(request, author)
            if refused and scope["type"] == "websocket":
                await WebSocketClose()(scope, receive, send)
            elif refused:
                await refused(scope, receive, send_with_headers)
            else:
                AUTHOR.set(author or _AT_THE_BENCH)
                IS_ADMITTED.set(self._admission(request, author))
                # Reading is no sign of life: a page keeps itself fresh with nobody there.
                if scope.get("method", "GET") != "GET":
                    self._sessions.note_action(bearer_token(request))
                await self._app(scope, receive, send_with_headers)
        except Exception as error:
            # Where it happened, and not its message, which may name a subject.
            _log.error(
                "%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            )

    def _author(self, request: HTTPConnection) -> Author | None:
        """Who sent it; None if it proves nothing."""
        given = bearer_token(request)
        if _is_same(given, self._token):
            is_command = request.headers.get("rascan-via") == "command"
            return Author("command" if is_command else "token")
        if session := self._sessions.find(given):
            return session.author
        has_cookie = _is_same(request.cookies.get(self._cookie_name, ""), self._cookie)
        is_own_page = "origin" in request.headers or request.scope.get("method") == "GET"
        return _AT_THE_BENCH if has_cookie and is_own_page else None

    def _admission(self, request: HTTPConnection, author: Author | None) -> Callable[[], bool]:
        """Whether a stream that this request opened may still go on."""
        sessions, key = self._sessions, bearer_token(request)
        if request.scope["path"] == "/api/laser":
            return lambda: True
        if author and author.role:
            return lambda: sessions.find(key) is not None
        if request.scope.get("subprotocols") and not sessions.users.exist():
            return lambda: not sessions.users.exist()  # an open page must learn of the first user
        return lambda: True

    def _refusal(self, request: HTTPConnection, author: Author | None) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if headers.get("host", "").lower() not in self._hosts:
            return refusal(421, "This daemon is not known by that Host. Use the link it printed.")
        if "origin" in headers and headers["origin"].lower() not in self._origins:
            return refusal(403, "Pages of another Origin may not use the station.")
        if "transfer-encoding" in headers:
            return refusal(411, "Give the request a Content-Length.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return refusal(413, f"A request may have up to {MAX_BODY_BYTES} bytes.")
        if path == "/api/health":
            return None
        if path.startswith("/api/"):
            return _refusal_of_route(request.scope.get("method", "WS"), path, author)
        if self._came_by_link(request):
            return None
        if not _is_same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return PlainTextResponse("Open the whole link that `rascan serve` printed.", 401)
        # The page keeps the token that it is opened with, so a cut-off one must not reach it.
        return RedirectResponse("/") if "token" in request.query_params else None

    def _came_by_link(self, request: HTTPConnection) -> bool:
        if request.scope["path"] != "/":
            return False
        given = request.query_params.get("token", "")
        return _is_same(given, self._token) or _is_same(given, link_key(self._token))

    def _set_cookie(self, scheme: str) -> str:
        # Lax, since the link may be followed from a mail or a wiki and then be reloaded.
        cookie = f"{self._cookie_name}={self._cookie}; Max-Age=31536000; HttpOnly; SameSite=Lax"
        return f"{cookie}; Secure" if scheme == "https" else cookie


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _refusal_of_route(method: str, path: str, author: Author | None) -> Response | None:
    who = allowed_at(method, path)
    if author and who and may(author, who):
        return None
    if author is None or author == _AT_THE_BENCH:
        message = "Sign in, or send the bearer token from the file `token` in the station's home."
        return refusal(401, message, {"WWW-Authenticate": "Bearer"})
    if who is None:
        return refusal(404, "There is no such route. /api/openapi.json lists them.")
    roles = " and ".join(sorted(f"{role}s" for role in who))
    return refusal(403, f"That is for {roles}, and {author.name} is signed in as {author.role}.")


def bearer_token(request: HTTPConnection) -> str:
    """The token that was sent. A page can set no header on a WebSocket, so it is a protocol."""
    for offered in request.scope.get("subprotocols", ()):
        if offered.startswith("bearer."):
            return unquote(offered.removeprefix("bearer."))
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
