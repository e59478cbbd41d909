"""The middleware around every request: access, the limits on queue and body, and the metrics."""

import asyncio
import time
import traceback

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqwright.server.access import check_access
from seqwright.server.bodies import error_response
from seqwright.server.limits import Limits, too_large
from seqwright.server.metrics import Metrics
from seqwright.shared.console import say

BODIES_IN_MEMORY = 8
"""All requests under way may together hold this many bodies of the largest size."""
STALL_SECONDS = 30
CLIENT_LEFT = 499

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data: blob:; media-src data: blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    def __init__(self, app: ASGIApp, token: str, limits: Limits, metrics: Metrics) -> None:
        self._app, self._token, self._limits, self._metrics = app, token, limits, metrics
        self._max_bytes = limits.max_megabytes * 1e6
        self._requests = self._bytes = 0
        metrics.queue.set_function(lambda: self._requests)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            check_access(scope["path"], Headers(scope=scope), self._token)
            handle = self._app if scope["method"] == "GET" else self._with_body
            await handle(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = error if isinstance(error, HTTPException) else _internal(error)
            if not status:
                await error_response(refusal)(scope, receive, send_with_headers)
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status or CLIENT_LEFT).inc()
        self._metrics.seconds.labels(route).observe(time.perf_counter() - started)

    async def _with_body(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body is counted as it arrives, since a chunked one states no length."""
        self._check_length(int(Headers(scope=scope).get("content-length", 0)))
        if self._requests >= self._limits.max_queue:
            raise busy()
        length, is_complete = 0, False

        async def counted() -> Message:
            nonlocal length, is_complete
            if is_complete:  # a streaming response listens for the client's leaving
                return await receive()
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, "The rest of the body did not arrive.") from error
            is_complete, added = not message.get("more_body"), len(message.get("body", b""))
            length, self._bytes = length + added, self._bytes + added
            self._check_length(length)
            if self._bytes > BODIES_IN_MEMORY * self._max_bytes:
                raise busy()
            return message

        self._requests += 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - length

    def _check_length(self, length: int) -> None:
        if length > self._max_bytes:
            raise too_large("too many megabytes", self._limits.max_megabytes, "megabytes")


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again shortly.", {"Retry-After": "1"})


def _internal(error: Exception) -> HTTPException:
    """Log where it happened, but not the message, which may quote the request."""
    say(f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}")
    return HTTPException(500, f"The server failed ({type(error).__name__}). Please report this.")
