"""Numbers the meters that files name, in the order in which they turn up."""

import re

import numpy as np
import polars as pl

from stream_ad.arrays import Ints
from stream_ad.config import MeterSpec, Register
from stream_ad.files.table import unwrapped
from stream_ad.readings.batch import DEFAULT_METER, LONGEST_NAME, MeterKey

BAD_NAME = -1
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class Meters:
    def __init__(self, register: Register) -> None:
        self.keys: list[MeterKey] = []
        self.specs: list[MeterSpec] = []
        self.number_of: dict[MeterKey, int] = {}
        self._register = register

    def numbers(self, stores: pl.Series, meters: pl.Series) -> Ints:
        """[row]: each row's meter, or BAD_NAME."""
        (store, store_names), (meter, meter_names) = _coded(stores), _coded(meters)
        pair = pl.Series(store * len(meter_names) + meter)
        present = pair.unique().sort()
        numbers = [
            self._number(MeterKey(store_names[s], meter_names[m] or DEFAULT_METER))
            for s, m in (divmod(code, len(meter_names)) for code in present)
        ]
        if len(store_names) * len(meter_names) > len(pair):  # Too sparse for a look-up table.
            return pair.replace_strict(present, numbers, return_dtype=pl.Int32).to_numpy()
        table = np.zeros(len(store_names) * len(meter_names), np.int32)
        table[present.to_numpy()] = numbers
        return table[pair.to_numpy()]

    def _number(self, key: MeterKey) -> int:
        if key not in self.number_of:
            if not all(0 < len(name) <= LONGEST_NAME and not _CONTROL.search(name) for name in key):
                return BAD_NAME
            self.number_of[key] = len(self.keys)
            self.keys.append(key)
            self.specs.append(self._register.spec(*key))
        return self.number_of[key]


def _coded(cells: pl.Series) -> tuple[Ints, list[str]]:
    """[row]: an index into the distinct names, which are cleaned once each."""
    text = cells.cast(pl.String).fill_null("")
    if cells.dtype.is_float():  # A column of store numbers with a blank in it, saved by pandas.
        text = text.str.strip_suffix(".0").replace("NaN", "")
    runs = text.rle().struct.unnest()
    distinct = runs["value"].unique()
    codes = runs["value"].cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    cleaned = pl.select(unwrapped(pl.lit(distinct))).to_series().to_list()
    return np.repeat(codes, runs["len"].to_numpy()), cleaned
