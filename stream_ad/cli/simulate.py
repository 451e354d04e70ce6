"""stream-ad simulate"""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer


def simulate(
    out: Annotated[Path, typer.Argument(help="A .csv, .csv.gz or .parquet file to write.")],
    stores: Annotated[int, typer.Option(help="How many stores.")] = 20,
    days: Annotated[int, typer.Option(help="How many days.")] = 365,
    seed: Annotated[int, typer.Option(help="The same seed gives the same fleet.")] = 0,
    start: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The first day. Default: 2025-01-01."),
    ] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The stores' time zone.")] = "UTC",
) -> None:
    """Write a simulated fleet's 5-minute readings, with the truth in the column `anomaly`."""
    from stream_ad.evaluation.simulator import simulate_fleet, write_fleet

    first = start.date() if start else date(2025, 1, 1)
    fleet = simulate_fleet(stores=stores, days=days, seed=seed, start=first, timezone=timezone)
    typer.echo(f"Wrote {write_fleet(out, fleet):,} simulated readings to {out}.")
