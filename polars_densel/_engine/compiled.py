"""Compiling hot loops with Numba."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile at first use. The loop releases the GIL, and divides by zero as NumPy does."""
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A kernel over finite values whose sums may be taken in any order, several terms at once."""
    return _compiled(function, fastmath={"reassoc", "nsz", "nnan", "arcp", "contract"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    # Raised if neither the package's folder nor the user's cache can be written to.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Polars lends read-only arrays. To Numba a writable one is another type, compiled apart."""
    view = values.view()
    view.flags.writeable = False
    return view
