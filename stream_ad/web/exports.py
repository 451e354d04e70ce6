"""Routes for spreadsheets: the API's items as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from stream_ad.storage import listings
from stream_ad.storage.listings import Filter, Listing
from stream_ad.web import items
from stream_ad.web.access import MAY_READ
from stream_ad.web.context import AppContext, Context
from stream_ad.web.limits import DEFAULT_PAGE_ITEMS
from stream_ad.web.views.waste import Waste, waste

router = APIRouter(
    prefix="/exports",
    tags=["exports"],
    dependencies=MAY_READ,
    default_response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_Rows = Sequence[Mapping[Any, Any]]


@router.get("/incidents.csv")
def export_incidents(context: AppContext, store: items.Name | None = None) -> StreamingResponse:
    return _download("incidents", items.Incident, _pages(context, listings.INCIDENTS, store))


@router.get("/labels.csv")
def export_labels(context: AppContext, store: items.Name | None = None) -> StreamingResponse:
    return _download("labels", items.Label, _pages(context, listings.LABELS, store))


@router.get("/waste.csv")
def export_waste(context: AppContext, store: items.Name | None = None) -> StreamingResponse:
    with context.database.read() as connection:
        rows = [row._asdict() for row in waste(connection, store=store)]
    return _download("waste", Waste, iter([rows]))


def _pages(context: Context, listing: Listing, store: str | None) -> Iterator[_Rows]:
    """Each in a transaction of its own, so that a slow download holds no connection."""
    cursor = None
    while True:
        with context.database.read() as connection:
            rows, cursor = listing.page(connection, Filter(store), cursor, DEFAULT_PAGE_ITEMS)
        yield rows
        if cursor is None:
            return


def _download(name: str, item: type[BaseModel], pages: Iterator[_Rows]) -> StreamingResponse:
    first = next(pages)  # Before the reply begins, while a failure can still set its status.
    header = [*item.model_fields, *item.model_computed_fields]
    lines = (
        _lines(item.model_validate(row).model_dump(mode="json").values() for row in page)
        for page in chain([first], pages)
    )
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(chain([_lines([header])], lines), 200, disposition, "text/csv")


def _lines(rows: Iterable[Iterable[object]]) -> str:
    # Some spreadsheets split at semicolons or tabs too, unless the text is in quotes.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_as_text(cell) for cell in row] for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a note such as `=1+1` as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
