"""The published recipe: R's `density` for each class, on the column's own range."""

import numpy as np

from polars_densel._arrays import Floats

_BINS = 1024
POINTS = 1000


def _bandwidth(x: Floats, w: Floats, unit: float) -> float:
    """`nrd0` of sorted values `x`, each repeated `w` times."""
    running = np.cumsum(w)
    n = running[-1]
    sd = np.sqrt(np.sum(w * (x - np.average(x, weights=w)) ** 2) / max(n - 1, 1e-300))
    ranks = (n - 1) * np.array([0.25, 0.75])
    whole = np.floor(ranks)
    low, high = (x[np.searchsorted(running, whole + i).clip(0, len(x) - 1)] for i in (0.5, 1.5))
    lower, upper = low + (ranks - whole) * (high - low)
    spread = min(sd, (upper - lower) / 1.34) if upper > lower else sd
    spread = spread if x[-1] > x[0] else 0
    return float(0.9 * (spread or abs(x[0]) or 1 / unit) * max(n, 1) ** -0.2)


def curves(values: list[Floats], weights: list[Floats]) -> tuple[Floats, Floats]:
    """The grid and each class's density on it, from each class's finite values."""
    from scipy import fft

    everything = np.concatenate(values)
    unit = float(np.abs(everything).max(initial=0)) or 1.0  # squares of 1e300 would overflow
    low, high = (everything.min() / unit, everything.max() / unit) if len(everything) else (0, 0)
    grid = np.linspace(low, high, POINTS)
    densities = np.full((len(values), POINTS), np.nan)
    for density, raw, w in zip(densities, values, weights, strict=True):
        if not len(raw):
            continue
        order = np.argsort(raw)
        x, w = raw[order] / unit, w[order]
        h = _bandwidth(x, w, unit)
        nodes, step = np.linspace(low - 4 * h, high + 4 * h, _BINS, retstep=True)
        position = (x - nodes[0]) / step
        left = position.astype(np.intp).clip(0, _BINS - 2)
        right_share = w * (position - left)
        binned = np.bincount(left, w - right_share, 2 * _BINS)
        binned += np.bincount(left + 1, right_share, 2 * _BINS)
        # R spaces the kernel's 2,048 lags over twice the range, a hair closer than the bins.
        lag = np.minimum(np.arange(2 * _BINS), np.arange(2 * _BINS, 0, -1))
        z = np.minimum(lag * step * (2 * _BINS - 2) / (2 * _BINS - 1) / h, 40)
        kernel = np.exp(-0.5 * z**2) / (h * np.sqrt(2 * np.pi) * w.sum())
        smoothed = fft.irfft(fft.rfft(binned) * fft.rfft(kernel))[:_BINS]
        density[:] = np.interp(grid, nodes, np.maximum(smoothed, 0))
    return grid * unit, densities / unit


def ratios(densities: Floats) -> Floats:
    """Sum |a - b| / sum a for every ordered pair; NaN where a class has no values."""
    scaled = densities / np.fmax.reduce(densities, axis=None)
    between = np.array([np.abs(a - scaled).sum(1) for a in scaled])
    found: Floats = between / scaled.sum(1)[:, None]
    return found
