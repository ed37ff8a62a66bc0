"""Gaussian smoothing of histograms."""

import numpy as np

from polars_densel._arrays import Floats

NORMAL_IQR = 1.34
_LEAST_CELLS = 0.6
_LEAST_LATTICE_STEPS = 0.6
"""Below this a kernel leaves a ripple between whole numbers, a different one in each class."""


def rule_of_thumb(spread: Floats, n: Floats) -> Floats:
    """Silverman's bandwidth, R's `nrd0`."""
    h: Floats = 0.9 * spread * np.maximum(n, 1) ** -0.2
    return h


def spread_of(sd: Floats, iqr: Floats) -> Floats:
    return np.where(iqr > 0, np.minimum(sd, iqr / NORMAL_IQR), sd)


def bandwidths(counts: Floats, lattice: Floats) -> Floats:
    """Bandwidths in cells of histograms given by column, class and cell."""
    running = np.cumsum(counts, axis=-1)
    n = running[..., -1]
    x = np.arange(counts.shape[-1], dtype=float)
    mean = np.einsum("...i,i", counts, x) / np.maximum(n, 1e-300)
    squares = np.einsum("...i,i", counts, x * x) - n * mean**2
    sd = np.sqrt(np.maximum(squares, 0) / np.maximum(n - 1, 1))
    lower, upper = (_quantile(counts, running, (n - 1) * p) for p in (0.25, 0.75))
    least = np.maximum(_LEAST_LATTICE_STEPS * lattice[:, None], _LEAST_CELLS)
    h: Floats = np.maximum(rule_of_thumb(spread_of(sd, upper - lower), n), least)
    return h


def _quantile(counts: Floats, running: Floats, rank: Floats) -> Floats:
    """The position at a fractional rank, taking each cell's rows as evenly spread over it."""
    whole = np.floor(rank)
    middles = whole[..., None] + [0.5, 1.5]
    cell = np.stack([(running < middles[..., [i]]).argmin(-1) for i in (0, 1)], -1)
    inside = np.maximum(np.take_along_axis(counts, cell, -1), 1e-9)
    position = cell + 1 - np.clip((np.take_along_axis(running, cell, -1) - middles) / inside, 0, 1)
    found: Floats = position[..., 0] + (rank - whole) * (position[..., 1] - position[..., 0])
    return found


def smooth(masses: Floats, h: Floats) -> Floats:
    """Convolve with a Gaussian that reflects at both ends, so that no mass is lost."""
    from scipy import fft

    cells = masses.shape[-1]
    frequency = np.arange(cells, dtype=np.float32) * np.float32(np.pi / cells)
    exponent = (-0.5 * h**2).astype(np.float32)[..., None] * frequency**2
    spectrum = fft.dct(masses.astype(np.float32))
    spectrum *= np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)
    smoothed = fft.idct(spectrum, overwrite_x=True)
    np.maximum(smoothed, 0, out=smoothed)
    total = np.maximum(smoothed.sum(-1, dtype=float), 1e-300)
    rescaled: Floats = smoothed * (masses.sum(-1) / total)[..., None]
    return rescaled
