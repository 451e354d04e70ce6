"""What the routes need from the process that serves them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry

from stream_ad.config import Register, Settings
from stream_ad.storage.database import Database


@dataclass(frozen=True)
class Context:
    database: Database
    settings: Settings
    register: Register
    metrics: CollectorRegistry
    is_ready: Callable[[], bool]


async def _of_app(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


AppContext = Annotated[Context, Depends(_of_app)]
