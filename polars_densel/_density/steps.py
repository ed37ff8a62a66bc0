"""Counts as a step for each whole number, where a curve would dip around the commonest ones."""

import numpy as np

from polars_densel._arrays import Bools, Floats

_WIDEST, _FEW_NUMBERS = 150, 30
"""How far the bulk may span: with a spike, and without. Wider steps are too narrow to see."""
_TOWERING = 0.5
"""At either end, a value with so much of a class would flatten the rest, and stays a bar."""
_PIECES = 16


@np.errstate(all="ignore")
def whole_steps(cuts: Floats, masses: Floats, exact: Bools) -> tuple[Bools, Floats, Floats] | None:
    """The cells that become steps; and the middles of fine pieces, with their masses by class.

    None unless the column holds counts. `masses` is by class and cell, as far as the cuts go.
    """
    inner = cuts[1:-1]
    is_whole = (inner == np.rint(inner)) | (inner == np.nextafter(np.rint(inner), np.inf))
    used = np.flatnonzero(masses[:, 1:-1].any(0))
    if not len(inner) or not is_whole.all() or exact[1:-1][used].all():
        return None
    ends = np.ceil(np.concatenate([inner[:1] - 1, inner, inner[-1:] + 1])) - 0.5
    shares = masses[:, 1:-1][:, used]
    outer = np.isin(used, used[[0, -1]])
    kept = ~(outer & exact[1:-1][used] & (shares.max(0) > _TOWERING))
    running = np.cumsum(shares[:, kept].sum(0)) / shares[:, kept].sum()
    first, last = used[kept][running.searchsorted([0.01, 0.99])]
    if ends[last + 1] - ends[first] > (_WIDEST if exact[1:-1][used].any() else _FEW_NUMBERS):
        return None
    low, high = ends[used[kept]], ends[used[kept] + 1]
    x = low[:, None] + np.outer(high - low, (np.arange(_PIECES) + 0.5) / _PIECES)
    stepped = np.isin(np.arange(masses.shape[1]), used[kept] + 1)
    return stepped, x.ravel(), np.repeat(shares[:, kept] / _PIECES, _PIECES, axis=1)
