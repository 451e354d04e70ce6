"""The most that one request may hold. docs/api.md states them."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BODY_BYTES = 8 * 2**20  # A full batch of readings is about half of this.
BATCH_READINGS = 50_000  # One reading from each meter of a large fleet, or half a year of one.
PAGE_ITEMS = 10_000
DEFAULT_PAGE_ITEMS = 1_000


class BodyLimit:
    """Refuses a large body without reading it. Starlette's own reply would not state the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            _check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            _check(size := size + len(message.get("body", b"")))
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)


def _check(size: int) -> None:
    if size > BODY_BYTES:
        raise HTTPException(413, f"A request may hold {BODY_BYTES // 2**20} MiB. Split it.")
