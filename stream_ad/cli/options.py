"""Options that several commands share.

Typer makes one option of each parameter, so a group of options is a dataclass here, and
`with_groups` spreads its fields over the signature of each command that takes it.
"""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_ad.files.options import FileOptions

if TYPE_CHECKING:
    from stream_ad.config import Settings, SiteSettings

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="CSV (also gzipped), JSON Lines, Parquet or Excel readings."
    ),
]


def _meter(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="What the values mean")


def _form(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="How to read an unusual file")


@dataclass(frozen=True)
class ConfigFlags:
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file of settings.")
    ] = None
    set: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Override a setting. Repeatable.")
    ] = None

    def settings(self, **keys: object) -> "Settings":
        """`keys` are settings that have flags of their own, with `__` for the dot."""
        from stream_ad.config import load_settings

        own = [f"{k.replace('__', '.')}={v}" for k, v in keys.items() if v is not None]
        return load_settings(self.config, [*(self.set or []), *own])


@dataclass(frozen=True)
class MeterFlags:
    timezone: Annotated[str | None, _meter("ZONE", "The stores' time zone. Default: UTC.")] = None
    kind: Annotated[str | None, _meter("KIND", "interval (default), register or rate.")] = None
    unit: Annotated[str | None, _meter("TEXT", "L (default), m3, kWh, L/s, m3/h, kW, ...")] = None
    stamps: Annotated[
        str | None, _meter("start|end", "Which end of its interval a stamp marks. Default: start.")
    ] = None
    cadence: Annotated[
        str | None, _meter("MINUTES", "Time between readings, 1 to 60. Default: learned.")
    ] = None

    def overrides(self) -> "SiteSettings":
        from stream_ad.config import SiteSettings, validated

        return validated(SiteSettings, {k: v for k, v in asdict(self).items() if v is not None})


@dataclass(frozen=True)
class FormFlags:
    store: Annotated[str | None, _form("NAME", "The store of a file that names none.")] = None
    time_column: Annotated[str | None, _form("NAME", "Or a date and a time: DATE,TIME.")] = None
    value_column: Annotated[str | None, _form("NAME", "Or several, with commas between.")] = None
    store_column: Annotated[str | None, _form("NAME", "The column of store names.")] = None
    meter_column: Annotated[str | None, _form("NAME", "The column of meter names.")] = None
    where: Annotated[list[str] | None, _form("COLUMN=VALUE", "Keep only such rows.")] = None
    date_format: Annotated[str | None, _form("FORMAT", "As for strptime: %d/%m/%Y.")] = None
    decimal: Annotated[str | None, _form("MARK", "The decimal mark: a point or a comma.")] = None
    encoding: Annotated[str, _form("NAME", "The text encoding, such as cp1252.")] = "utf-8"
    sheet: Annotated[str | None, _form("NAME", "The Excel sheet.")] = None

    def options(self, truth: str | None = None) -> FileOptions:
        values: dict[str, Any] = asdict(self) | {"where": tuple(self.where or ()), "truth": truth}
        return FileOptions(**values)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each keyword-only parameter that is one of the groups above as its own options."""
    own = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in own.items()
        if parameter.annotation in (ConfigFlags, MeterFlags, FormFlags)
    }

    @wraps(command)
    def spread(**values: Any) -> None:
        built = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **built)

    parameters = [parameter for name, parameter in own.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
