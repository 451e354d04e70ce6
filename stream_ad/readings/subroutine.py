"""A cheaper way to compile the functions that only compiled code calls."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])


def subroutine(function: _Function) -> _Function:
    """Let compiled code call a function that allocates nothing and returns no array.

    Unlike with `compiled`, there is no entry point for Python, no copy for each literal argument
    and no counting of references. Called from Python, it runs uncompiled.
    """
    jit = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
    return cast("_Function", jit(function))
