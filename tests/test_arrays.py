import numpy as np
import pytest

from stream_ad.arrays import conform, pack, unpack
from stream_ad.detectors.baseline import BASELINE, sort_into


@pytest.mark.parametrize(
    "array", [np.zeros(0), np.arange(6).reshape(2, 3).T, np.ones(2, BASELINE), np.array(1.5)]
)
def test_an_array_comes_back_equal_and_writable(array):
    back = unpack(pack({"x": array}))["x"]
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable


def test_a_stored_table_gets_todays_own_layout_so_that_nothing_is_compiled_again():
    assert conform(unpack(pack({"x": np.ones(1, BASELINE)}))["x"], BASELINE).dtype is BASELINE


@pytest.mark.parametrize("seed", range(20))
def test_counting_places_sorts_values_with_ties_and_zeros(seed):
    rng = np.random.default_rng(seed)
    values, ordered = rng.integers(0, 9, 40).astype("f4") / 3, np.full(seed + 1, 99, "f4")
    sort_into(ordered, values)
    assert ordered.tolist() == sorted(values[: seed + 1].tolist())
