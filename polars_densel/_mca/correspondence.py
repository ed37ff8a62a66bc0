"""Multiple correspondence analysis of a Burt table. Q counts columns; p holds level shares."""

from collections.abc import Sequence

import numpy as np

from polars_densel._arrays import Floats, Ints

_NULL_AXIS = 1e-11
_MANY_LEVELS, _FEW_AXES = 1500, 20
"""The whole spectrum of more levels takes over a second, and grows with their cube."""
_SPARE_VECTORS = 60
"""The leading eigenvalues of weakly related columns lie close together, and need room."""
_TRACY_WIDOM_99 = 2.02


def decompose(burt: Ints, n: int, q: int, wanted: int | None) -> tuple[Floats, Floats]:
    """The eigenvalues that are not zero, largest first, and their axes as columns.

    Of very many levels, just the few that are `wanted`, by Lanczos's method.
    """
    roots = np.sqrt(burt.diagonal() / n)
    matrix = burt / (n * roots)
    matrix /= roots[:, None]
    matrix -= np.outer(roots, roots)
    if wanted is not None and len(burt) > _MANY_LEVELS and wanted <= _FEW_AXES:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).normal(size=len(burt))
        values, axes = eigsh(
            matrix, wanted, which="LA", v0=start, ncv=2 * wanted + _SPARE_VECTORS, tol=1e-10
        )
    else:
        values, axes = np.linalg.eigh(matrix)
    real = np.flatnonzero(values / q > _NULL_AXIS)[::-1]
    return values[real] / q, axes[:, real]


def oriented(axes: Floats, precedence: Ints) -> Floats:
    """Make each axis's largest loading positive; of equal ones, the first in `precedence`."""
    size = np.abs(axes[precedence])
    leader = precedence[(size >= size.max(0) * (1 - 1e-7)).argmax(0)]
    flipped: Floats = axes * np.sign(axes[leader, np.arange(axes.shape[1])])
    return flipped


def axes_kept(values: Floats, q: int, rule: str) -> int:
    if rule == "kaiser":
        return int(np.count_nonzero(values / values.sum() >= (1 - 1e-12) / q))
    return int(np.count_nonzero(values > (1 + 1e-12) / q))


def axes_above_chance(values: Floats, q: int, n: int) -> int:
    """Those above the largest eigenvalue that unrelated columns would give, 99 times in 100.

    That is Marchenko and Pastur's edge, plus Johnstone's allowance for the spread around it.
    """
    rows, axes = np.sqrt(n), np.sqrt(len(values))
    spread = (rows + axes) * np.cbrt(1 / rows + 1 / axes)
    return int(np.count_nonzero(values * q * n > (rows + axes) ** 2 + _TRACY_WIDOM_99 * spread))


def corrected(values: Floats, q: int, levels: int) -> tuple[Floats, Floats, Floats]:
    """Benzecri's eigenvalues, with their shares of their own sum and of Greenacre's inertia."""
    excess = values - 1 / q
    factor = q / (q - 1) if q > 1 else 0.0
    benzecri = (factor * np.where(excess > 1e-12, excess, 0)) ** 2
    greenacre = factor * (np.sum(values**2) - (levels - q) / q**2)
    if not benzecri.any():
        return benzecri, benzecri, benzecri
    return benzecri, benzecri / benzecri.sum(), benzecri / greenacre


def level_statistics(
    values: Floats, axes: Floats, p: Floats, q: int
) -> tuple[Floats, Floats, Floats]:
    """Principal coordinates, contributions and squared cosines, by level and axis."""
    coordinates = axes * np.sqrt(values[: axes.shape[1]]) / np.sqrt(p / q)[:, None]
    distance = np.maximum(1 / p - 1, 1e-300)[:, None]
    return coordinates, axes**2, np.where(p[:, None] < 1, coordinates**2 / distance, 0)


def row_weights(axes: Floats, p: Floats, sizes: Sequence[int]) -> Floats:
    """What each level adds to a row's coordinates: ((z - p) / sqrt(Q p)) V, column by column."""
    scaled = axes / np.sqrt(len(sizes) * p)[:, None]
    starts = np.cumsum(sizes) - sizes
    weights = scaled - np.repeat(np.add.reduceat(scaled * p[:, None], starts), sizes, axis=0)
    # On this grid every sum is exact, so a row's result cannot depend on the rows beside it.
    grid = 2.0 ** (np.ceil(np.log2(np.maximum.reduceat(abs(weights), starts).sum(0))) - 52)
    exact: Floats = np.rint(weights / grid) * grid
    return exact
