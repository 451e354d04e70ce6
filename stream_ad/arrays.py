"""Array types, the compiler for hot loops, and the stored form of arrays."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast

import msgspec
import numba
import numpy as np
import zstandard
from numba.extending import register_jitable
from numpy.lib import format as npy
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Table: TypeAlias = NDArray[Any]
"""A structured array: one row per item, one named field per column."""
Record: TypeAlias = Any
"""One row of a Table. Compiled code reads and writes its fields as attributes."""
Arrays: TypeAlias = dict[str, NDArray[Any]]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile a loop that NumPy cannot express, and keep the machine code on disk."""
    return cast("_Function", numba.njit(cache=True, error_model="numpy")(function))


def subroutine(function: _Function) -> _Function:
    """Let compiled code call a function that allocates nothing and returns no array.

    Unlike with `compiled`, there is no entry point for Python, no copy for each literal argument
    and no counting of references. Called from Python, it runs uncompiled.
    """
    jit = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
    return cast("_Function", jit(function))


def stack(tables: Iterable[Table], dtype: np.dtype[Any]) -> Table:
    """Like np.concatenate, which spends far longer comparing the layouts than copying."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), dtype)


def conform(table: Table, dtype: np.dtype[Any]) -> Table:
    """Copy stored rows into today's layout by field name. A field added since is zero."""
    if table.dtype == dtype:
        return table.view(dtype)  # Compiled code is slow to recognise an equal copy of a layout.
    rows = np.zeros(table.shape, dtype)
    for name in set(dtype.names or ()) & set(table.dtype.names or ()):
        # A field that is itself an array may have grown or shrunk at its end.
        shared = tuple(map(slice, map(min, rows[name].shape, table[name].shape)))
        rows[name][shared] = table[name][shared]
    return rows


class _Codec(threading.local):
    """One for each thread: they cannot be shared, and making one costs more than using it."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=-1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()
_decode = msgspec.msgpack.Decoder(dict[str, tuple[msgspec.Raw, list[int], bytearray]]).decode


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as compressed MessagePack, each with its own layout. Never a pickle."""
    described = {
        name: (_layout_of(array.dtype), array.shape, array.tobytes())
        for name, array in arrays.items()
    }
    return _codec.compress(msgspec.msgpack.encode(described))


def unpack(blob: bytes) -> Arrays:
    return {
        name: np.ndarray(shape, _dtype_of(bytes(layout)), data)
        for name, (layout, shape, data) in _decode(_codec.decompress(blob)).items()
    }


@cache
def _layout_of(dtype: np.dtype[Any]) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(npy.dtype_to_descr(dtype)))


@cache
def _dtype_of(layout: bytes) -> np.dtype[Any]:
    return npy.descr_to_dtype(msgspec.msgpack.decode(layout))
