"""Compiling hot loops with Numba."""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba
from numpy.typing import NDArray

_ANY_ORDER = {"reassoc", "nsz", "nnan", "arcp", "contract"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at first use. The loop releases the GIL, and divides by zero as NumPy does."""
    return _compiled(function, fastmath=False)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel over finite values whose sums may be taken in any order, several terms at once."""
    return _compiled(function, fastmath=_ANY_ORDER)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """For kernels alone to call. Without a way in from Python, it compiles in half the time."""
    return _compiled(function, fastmath=False, no_cpython_wrapper=True)


def summing_helper[Function: Callable[..., Any]](function: Function) -> Function:
    return _compiled(function, fastmath=_ANY_ORDER, no_cpython_wrapper=True)


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    # Raised if neither the package's folder nor the user's cache can be written to.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Polars lends read-only arrays. To Numba a writable one is another type, compiled apart."""
    view = values.view()
    view.flags.writeable = False
    return view
