"""One module for each part of the console."""

from fastapi import APIRouter

from stream_ad.web.console.pages import incidents, learning, queue, sign_in, stores, waste

router = APIRouter(include_in_schema=False)
for _part in (incidents, queue, stores, learning, waste, sign_in):
    router.include_router(_part.router)
