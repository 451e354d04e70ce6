"""Puts the routes together, and gives every refusal the same form: `{"detail": sentence}`."""

from functools import partial
from importlib.metadata import version

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from stream_ad.errors import ConflictError, NotFoundError, StorageError, StreamAdError
from stream_ad.web import labels, readings, status
from stream_ad.web.context import Context
from stream_ad.web.limits import BodyLimit

_PREFIX = "/api/v1"
_STATUS_OF = {StreamAdError: 400, NotFoundError: 404, ConflictError: 409}
_RETRY_SECONDS = 5
_MOST_FAULTS = 5  # Named in one refusal.

_log = structlog.get_logger()


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="stream-ad",
        version=version("stream-ad"),
        openapi_url=f"{_PREFIX}/openapi.json",
        docs_url=None,  # Both pages load their scripts from a CDN.
        redoc_url=None,
    )
    app.state.context = context
    app.add_middleware(BodyLimit)
    app.include_router(status.router)
    app.include_router(readings.router, prefix=_PREFIX)
    app.include_router(labels.router, prefix=_PREFIX)
    for kind, code in _STATUS_OF.items():
        app.add_exception_handler(kind, partial(_refuse, code))
    app.add_exception_handler(StorageError, _unavailable)
    app.add_exception_handler(RequestValidationError, _invalid)
    return app


async def _refuse(code: int, _: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, code)


async def _unavailable(request: Request, error: Exception) -> JSONResponse:
    _log.error("request failed", path=request.url.path, cause=str(error))
    detail = "The database is unavailable, and nothing was stored. Try again."
    return JSONResponse({"detail": detail}, 503, {"Retry-After": str(_RETRY_SECONDS)})


async def _invalid(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    faults = dict.fromkeys(
        f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: "
        f"{fault['msg'].removeprefix('Value error, ')}."
        for fault in error.errors()[:_MOST_FAULTS]
    )
    if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
        faults = {"Send JSON, with the header Content-Type: application/json.": None}
    # A field's name is the sender's own text, and need not be valid Unicode.
    return JSONResponse({"detail": " ".join(faults).encode(errors="replace").decode()}, 422)
