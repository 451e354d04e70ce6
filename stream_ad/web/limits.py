"""The most that one request may hold. docs/api.md states them."""

import numpy as np
from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BODY_BYTES = 8 * 2**20  # Of readings. A full batch is about half of this.
OTHER_BODY_BYTES = 64 * 2**10  # The longest note and names, all escaped, take half of this.
BATCH_READINGS = 50_000  # One reading from each meter of a large fleet, or half a year of one.
NESTING = 32  # A list of readings has 2 levels, and a gateway's own fields may add a few.
NOTE_CHARACTERS = 2_000
PAGE_ITEMS = 10_000
DEFAULT_PAGE_ITEMS = 1_000
EFFECT_LABELS = 100
HISTORY_DAYS = 3 * 366  # Three summers, to compare the latest with two others.

_READINGS_PATH = "/api/v1/readings"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class BodyLimit:
    """Refuses a body before any parser sees it. Starlette's own reply would not state the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = bytearray()

        async def checked() -> Message:
            _check_size(scope["path"], int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            body.extend(message.get("body", b""))
            _check_size(scope["path"], len(body))
            if not message.get("more_body") and nesting(bytes(body)) > NESTING:
                raise HTTPException(400, f"JSON may be nested {NESTING} levels deep. Flatten it.")
            return message

        await self._app(scope, checked if scope["type"] == "http" else receive, send)


def nesting(body: bytes) -> int:
    """How deep JSON goes, without parsing it."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~is_quote & ~np.logical_xor.accumulate(is_quote)]  # Those outside strings.
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int((opens.view(np.int8) * 2 - 1).cumsum(dtype=np.int32).max(initial=0))


def _check_size(path: str, size: int) -> None:
    if path != _READINGS_PATH and size > OTHER_BODY_BYTES:
        raise HTTPException(413, f"This request may hold {OTHER_BODY_BYTES // 2**10} KiB.")
    if size > BODY_BYTES:
        raise HTTPException(413, f"A request may hold {BODY_BYTES // 2**20} MiB. Split it.")
