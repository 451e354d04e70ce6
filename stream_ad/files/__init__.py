"""Files in and out: readings, the store register and results.

Names load on first use, so that importing `stream_ad.files.options` does not bring in polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_ad.files.options import FileOptions

if TYPE_CHECKING:
    from stream_ad.files.output import CsvWriter, staged_folder, write_csv
    from stream_ad.files.reader import ReadingFiles, open_readings
    from stream_ad.files.register import load_register
    from stream_ad.files.source import Layout

__all__ = [
    "CsvWriter",
    "FileOptions",
    "Layout",
    "ReadingFiles",
    "load_register",
    "open_readings",
    "staged_folder",
    "write_csv",
]

_MODULES = {
    "CsvWriter": "output",
    "Layout": "source",
    "ReadingFiles": "reader",
    "load_register": "register",
    "open_readings": "reader",
    "staged_folder": "output",
    "write_csv": "output",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
