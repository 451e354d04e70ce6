"""What a user can say about a file of readings. Imports nothing heavy, so `--help` stays quick."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    """Each field settles one question that a file can leave open. An ordinary file needs none."""

    time_column: str | None = None
    """One name, or a date and a time column as `DATE,START TIME`."""
    value_column: str | None = None
    """One name, or several with commas between them, each of which is a store or a meter."""
    store_column: str | None = None
    meter_column: str | None = None
    store: str | None = None
    """The store of a file that names none."""
    where: tuple[str, ...] = ()
    """`COLUMN=VALUE` filters. A row must match one of the values given for each column."""
    date_format: str | None = None
    """A strptime format, for the date or for the whole stamp."""
    decimal: str | None = None
    """The decimal mark: a point or a comma."""
    encoding: str = "utf-8"
    sheet: str | None = None
    truth: str | None = None
    """The column that marks anomalous readings."""
