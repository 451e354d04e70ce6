"""Who is asking, and whether they may."""

import ipaddress
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from stream_ad.storage import tokens
from stream_ad.storage.labels import Signature
from stream_ad.storage.tokens import RIGHTS, Right
from stream_ad.web.context import AppContext

COOKIE = "stream_ad_session"

_BEARER = HTTPBearer(
    scheme_name="token", description="From `stream-ad token add`.", auto_error=False
)
_SESSION = APIKeyCookie(name=COOKIE, scheme_name="session", auto_error=False)

SessionCookie = Annotated[str | None, Depends(_SESSION)]


class Caller(BaseModel):
    name: str | None
    """The token's. None while no token is set up."""
    rights: tuple[Right, ...]

    def signs(self, analyst: str | None) -> Signature:
        """A token may speak for someone, as a ticket system does, but never hides behind them."""
        if self.name and analyst and analyst != self.name:
            return Signature(f"{analyst} (via {self.name})", time.time())
        return Signature(self.name or analyst, time.time())


def unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _identify(
    context: AppContext,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
    cookie: SessionCookie,
) -> Caller:
    """Asks the database each time, so that a revocation holds at once in every web process."""
    with context.database.read() as connection:
        token = None
        if bearer:
            token = tokens.by_secret(connection, bearer.credentials)
        elif cookie:
            token = tokens.by_session(connection, cookie, time.time())
        if token:
            return Caller(name=token.name, rights=token.rights)
        # Revoking the last token must not throw open a service that others can reach.
        if _is_loopback(context.settings.http.host) and not tokens.any_exist(connection):
            return Caller(name=None, rights=RIGHTS)
    fault = "That token is unknown or was revoked." if bearer else "This needs a token."
    raise unauthorised(
        f"{fault} Make one with `stream-ad token add`, and send it as Authorization: Bearer TOKEN."
    )


def _is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback


Anyone = Annotated[Caller, Depends(_identify)]


def _with(right: Right) -> Callable[[Caller], Caller]:
    def check(caller: Anyone) -> Caller:
        if right not in caller.rights:
            raise HTTPException(
                403, f"The token {caller.name!r} may not {right}. Use one with --right {right}."
            )
        return caller

    return check


MAY_READ, MAY_SEND = [Depends(_with("read"))], [Depends(_with("send"))]
Reader = Annotated[Caller, Depends(_with("read"))]
Labeller = Annotated[Caller, Depends(_with("label"))]
