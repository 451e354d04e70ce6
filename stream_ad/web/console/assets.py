"""The console's styles and scripts, and plotly's from its installed package. They need no token."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

PLOTLY_PATH = f"/plotly-{version('plotly')}.js"

router = APIRouter(include_in_schema=False)


class Static(StaticFiles):
    def __init__(self) -> None:
        super().__init__(packages=[(__package__, "static")])

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Checked at each use, so that no page of a new release runs an old script."""
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


@router.get(PLOTLY_PATH)
def plotly(request: Request) -> Response:
    """Several megabytes, under a name that changes with them, so a browser fetches them once."""
    headers = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if compressed := "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
    return Response(_plotly(compressed), headers=headers, media_type="text/javascript")


@cache
def _plotly(compressed: bool) -> bytes:
    script = files("plotly").joinpath("package_data/plotly.min.js").read_bytes()
    return gzip.compress(script, compresslevel=4) if compressed else script
