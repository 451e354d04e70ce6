"""Puts the routes together. Every refusal is `{"detail": sentence}`, or a page that says it."""

from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from stream_ad.errors import ConflictError, NotFoundError, StorageError, StreamAdError
from stream_ad.web import exports, fleet, incidents, labels, queue, readings, sessions, status
from stream_ad.web.console import assets, pages
from stream_ad.web.console.rendering import refusal_page
from stream_ad.web.context import Context
from stream_ad.web.guard import Guard, is_page
from stream_ad.web.items import PATTERN_ADVICE
from stream_ad.web.limits import BodyLimit

_PREFIX = "/api/v1"
_STATUS_OF = {StreamAdError: 400, NotFoundError: 404, ConflictError: 409}
_RETRY_SECONDS = 5
_MOST_FAULTS = 5  # Named in one refusal.

_log = structlog.get_logger()


class Refusal(BaseModel):
    detail: str


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="stream-ad",
        version=version("stream-ad"),
        openapi_url=f"{_PREFIX}/openapi.json",
        docs_url=None,  # Both pages load their scripts from a CDN.
        redoc_url=None,
        responses={
            "4XX": {"model": Refusal, "description": "Refused, and nothing was stored."},
            503: {"model": Refusal, "description": "Unavailable for now."},
        },
    )
    app.state.context = context
    app.add_middleware(BodyLimit)
    app.add_middleware(Guard, allowed_hosts=context.settings.http.allowed_hosts)
    for api in (readings, labels, queue, incidents, fleet, exports, sessions):
        app.include_router(api.router, prefix=_PREFIX)
    for other in (status, pages, assets):
        app.include_router(other.router)
    app.mount("/static", assets.Static())
    for kind, code in _STATUS_OF.items():
        app.add_exception_handler(kind, partial(_refuse, code))
    app.add_exception_handler(HTTPException, _refuse_as_raised)
    app.add_exception_handler(StorageError, _unavailable)
    app.add_exception_handler(RequestValidationError, _invalid)
    return app


def _refusal(
    request: Request, code: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    # It may quote the sender's own text, which need not be valid Unicode.
    detail = detail.encode(errors="replace").decode()
    if request.method == "GET" and is_page(request.scope["path"]):
        return refusal_page(request, code, detail)
    return JSONResponse({"detail": detail}, code, headers)


async def _refuse(code: int, request: Request, error: Exception) -> Response:
    return _refusal(request, code, str(error))


async def _refuse_as_raised(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _refusal(request, error.status_code, error.detail, error.headers)


async def _unavailable(request: Request, error: Exception) -> Response:
    _log.error("request failed", path=request.url.path, cause=str(error))
    detail = "The database is unavailable, and nothing was stored. Try again."
    return _refusal(request, 503, detail, {"Retry-After": str(_RETRY_SECONDS)})


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    faults = dict.fromkeys(map(_sentence, error.errors()[:_MOST_FAULTS]))
    in_body = any(fault["loc"][0] == "body" for fault in error.errors())
    if in_body and "json" not in request.headers.get("content-type", ""):
        faults = {"Send JSON, with the header Content-Type: application/json.": None}
    return _refusal(request, 422, " ".join(faults))


def _sentence(fault: Mapping[str, Any]) -> str:
    advice = PATTERN_ADVICE.get(fault.get("ctx", {}).get("pattern"))
    field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    return f"{field}: {advice or fault['msg'].removeprefix('Value error, ')}."
