"""stream-ad token"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.options import ConfigFlags, with_groups

if TYPE_CHECKING:
    from sqlalchemy import Connection

token = typer.Typer(help="Manage who may use the API and the console.", no_args_is_help=True)

_Name = Annotated[str, typer.Argument(help="The person or system. The label log shows it.")]


class Right(StrEnum):
    READ = "read"
    LABEL = "label"
    SEND = "send"


@token.command()
@with_groups
def add(
    name: _Name,
    right: Annotated[
        list[Right],
        typer.Option(help="Repeatable. An analyst needs read and label, and a gateway send."),
    ],
    *,
    config: ConfigFlags,
) -> None:
    """Make a token and print it, this once. From the first one on, every request needs one."""
    from stream_ad.storage import tokens

    with _connected(config) as (connection, database):
        secret = tokens.add(connection, name, map(str, right), time.time())
    # Only the secret goes to standard output, so that a script can capture it.
    typer.echo(f"Added {name} to {database}. Copy the token now: only its hash is kept.", err=True)
    typer.echo(secret)


@token.command("list")
@with_groups
def list_(*, config: ConfigFlags) -> None:
    """Show each token's name, rights and date."""
    from stream_ad.storage import tokens

    with _connected(config) as (connection, database):
        found = tokens.every(connection)
    if not found:
        typer.echo(f"{database} has no tokens, so the service listens on loopback only.", err=True)
    width = max((len(item.name) for item in found), default=0)
    for name, rights, created_at in found:
        day = datetime.fromtimestamp(created_at, UTC).date()
        typer.echo(f"{name:{width}}  {day}  {','.join(rights)}")


@token.command()
@with_groups
def revoke(name: _Name, *, config: ConfigFlags) -> None:
    """Remove a token and sign its browsers out, at once."""
    from stream_ad.storage import tokens

    with _connected(config) as (connection, _):
        tokens.revoke(connection, name)
        any_left = tokens.any_exist(connection)
    typer.echo(f"Revoked {name}.")
    if not any_left:
        typer.echo(
            "That was the last token. A service on a loopback address now lets in anyone who can "
            "reach it, also through a proxy. One on another address lets in nobody.",
            err=True,
        )


@contextmanager
def _connected(config: ConfigFlags) -> Iterator[tuple["Connection", str]]:
    from stream_ad.storage.database import Database

    with Database(config.settings().database.url) as database, database.open().write() as link:
        yield link, database.name
