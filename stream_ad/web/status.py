"""Routes for supervisors, Prometheus and a first visit."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_ad.storage import inbox
from stream_ad.web.context import AppContext

router = APIRouter()

_LISTS = ("questions", "incidents", "labels", "new-normals", "rejections")


@router.get("/", include_in_schema=False)
async def index() -> Response:
    paths = [*(f"api/v1/{name}" for name in _LISTS), "api/v1/openapi.json", "metrics"]
    links = "".join(f'<li><a href="{path}">/{path}</a>' for path in paths)
    page = (
        f'<!doctype html><html lang="en"><title>stream-ad</title><h1>stream-ad</h1><ul>{links}</ul>'
    )
    return Response(page, media_type="text/html")


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    """The process is up. It exits if any of its roles fails."""
    return {"status": "ok"}


@router.get("/readyz")
def is_ready(context: AppContext) -> dict[str, str]:
    """The roles have warmed up, and the database answers."""
    if not context.is_ready():
        raise HTTPException(503, "The service is warming up or stopping.")
    with context.database.read() as connection:
        inbox.is_empty(connection)
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics(context: AppContext) -> Response:
    return Response(generate_latest(context.metrics), media_type=CONTENT_TYPE_LATEST)
