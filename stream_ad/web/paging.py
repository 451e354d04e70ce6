"""The query parameters that every list takes."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query

from stream_ad.storage.listings import Filter, Listing
from stream_ad.web.context import AppContext
from stream_ad.web.items import Moment, Name
from stream_ad.web.limits import DEFAULT_PAGE_ITEMS, PAGE_ITEMS


@dataclass
class _Paging:
    context: AppContext
    store: Annotated[Name | None, Query()] = None
    meter: Annotated[Name | None, Query()] = None
    since: Annotated[Moment | None, Query(description="Inclusive.")] = None
    until: Annotated[Moment | None, Query(description="Exclusive.")] = None
    cursor: Annotated[str | None, Query(description="The last page's `next`.")] = None
    limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = DEFAULT_PAGE_ITEMS

    def page(self, listing: Listing) -> dict[str, Any]:
        since, until = (
            moment.timestamp() if moment else None for moment in (self.since, self.until)
        )
        wanted = Filter(self.store, self.meter, since, until)
        with self.context.database.read() as connection:
            return listing.page(connection, wanted, self.cursor, self.limit)._asdict()


Paging = Annotated[_Paging, Depends()]
