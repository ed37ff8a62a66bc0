"""Smoothing the classes' histograms along their pooled ranks.

All classes share one kernel, so that smoothing alone never makes two of them differ. Its bandwidth
follows the finest scale at which the mix of classes changes by more than noise, and it stops at a
sharp change, as in Perona and Malik's edge-preserving diffusion. Both are read from the same
contrasts between the windows to the left and right of each border between cells.
"""

import numpy as np

from polars_densel._arrays import Bools, Floats, Number
from polars_densel._engine.compiled import helper, kernel, summing_helper

_WIDEST_BANDWIDTH = 0.15
"""As a share of the ranks. It keeps nine tenths of a shift, and averages most noise away."""
_FALSE_ALARMS = 0.05
"""How often noise may pass for an edge, or for detail, in a column."""
_EDGE_RAMP = 4.0
"""An edge closes gradually over so much chi-square, so that no result jumps at a threshold."""
_NEGLIGIBLE = 1e-12


@kernel
def smooth(masses: Floats, variances: Floats, exact: Bools, kept: Floats) -> None:
    """Smooth `masses` in place, except in the `exact` cells. Both are by column, class and cell.

    `kept` gets, by column and cell, the share of its variance that a smoothed cell keeps.
    """
    columns, classes, cells = masses.shape
    places, widths = np.empty(cells, np.int64), np.empty(cells)
    for at in range(columns):
        count = 0
        for cell in range(cells):
            width = 0.0
            for code in range(classes):
                width += masses[at, code, cell] / classes
            if width > _NEGLIGIBLE and not exact[at, cell]:
                places[count], widths[count] = cell, width
                count += 1
        if count < 2:
            continue
        own, noise = np.empty((classes, count)), np.empty((classes, count))
        for code in range(classes):
            for cell in range(count):
                own[code, cell] = masses[at, code, places[cell]]
                noise[code, cell] = variances[at, code, places[cell]]
        bandwidth, edges = _bandwidth_and_edges(own, noise, widths[:count])
        own_kept = _diffuse(own, widths[:count], bandwidth, edges)
        for cell in range(count):
            kept[at, places[cell]] = own_kept[cell]
            for code in range(classes):
                masses[at, code, places[cell]] = own[code, cell]


@helper
def _bandwidth_and_edges(masses: Floats, variances: Floats, widths: Floats) -> tuple[float, Floats]:
    """`edges[i]`, from 0 to 1, tells how far the border after cell `i` is closed."""
    classes, cells = masses.shape
    tested = 1 if classes == 2 else classes  # of two classes, one is the mirror of the other
    longest = max(cells // 4, min(cells // 2, 16))  # a few rows need them all to show an edge
    sums = _running_sums(masses, variances, widths, tested, longest)
    total = sums[0, -1]
    edge_bar = 2 * np.log((cells - 1) * tested / _FALSE_ALARMS)
    detail_bar = np.sqrt(2 * np.log(np.log2(cells) * tested / _FALSE_ALARMS))
    parted = _partings(masses)
    edges, clear = np.zeros(cells - 1), np.ones(cells - 1)
    contrasts = np.empty((tested, cells - 1))
    window: Number = np.int64(1)  # from a literal, the helpers would be compiled twice
    bandwidth, any_edge = _WIDEST_BANDWIDTH * total, False
    while True:
        strongest = _fill_contrasts(sums, longest, window, contrasts)
        if any_edge:
            _fill_clear(edges, window, clear)
        detail = _detail(contrasts, widths, clear, window, edge_bar, detail_bar)
        reach = window * total / cells
        if strongest > edge_bar - _EDGE_RAMP / 2:
            # A steep but smooth trend also gives large contrasts, at the scales that show detail.
            sharp = window == 1 or (reach <= bandwidth and detail < 0.5)
            any_edge |= _close_edges(contrasts, clear, parted, window, sharp, edge_bar, edges)
            _fill_clear(edges, window, clear)
            detail = _detail(contrasts, widths, clear, window, edge_bar, detail_bar)
        if detail > 0:
            # Wiener's rule: half of the detail passes where it equals the noise.
            bandwidth = min(bandwidth, reach / 2 / (detail if window == 1 else min(detail, 2.0)))
        if window >= longest or (2 * window > longest and cells > 64):
            return bandwidth, edges
        window = min(2 * window, longest)


@helper
def _running_sums(
    masses: Floats, variances: Floats, widths: Floats, tested: int, margin: int
) -> Floats:
    """Of the widths, and for each class of its excess over them and of that excess's variance.

    A margin on each side lets a window run off the end.
    """
    classes, cells = masses.shape
    pooled = np.zeros(cells)
    for code in range(classes):
        for cell in range(cells):
            pooled[cell] += variances[code, cell] / classes**2
    sums = np.zeros((1 + 2 * tested, cells + 2 * margin + 1))
    for code in range(tested):
        width = excess = variance = 0.0
        for cell in range(cells + margin):
            if cell < cells:
                width += widths[cell]
                excess += masses[code, cell] - widths[cell]
                variance += (1 - 2 / classes) * variances[code, cell] + pooled[cell]
            at = margin + cell + 1
            sums[0, at], sums[1 + 2 * code, at], sums[2 + 2 * code, at] = width, excess, variance
    return sums


@summing_helper
def _fill_contrasts(sums: Floats, margin: int, window: int, contrasts: Floats) -> float:
    """By class and border: chi-square between the two windows. Returns the largest."""
    left, middle, right = margin + 1 - window, margin + 1, margin + 1 + window
    width_0, width_1, width_2 = sums[0, left:], sums[0, middle:], sums[0, right:]
    strongest = 0.0
    for code in range(len(contrasts)):
        excess, variance, found = sums[1 + 2 * code], sums[2 + 2 * code], contrasts[code]
        excess_0, excess_1, excess_2 = excess[left:], excess[middle:], excess[right:]
        variance_0, variance_1, variance_2 = variance[left:], variance[middle:], variance[right:]
        for at in range(len(found)):
            before, after = width_1[at] - width_0[at], width_2[at] - width_1[at]
            step = (excess_1[at] - excess_0[at]) * after - (excess_2[at] - excess_1[at]) * before
            noise_before = variance_1[at] - variance_0[at]
            noise_after = variance_2[at] - variance_1[at]
            # Each estimate of the variance is too small when one window lacks a rare class.
            apart = noise_before * after**2 + noise_after * before**2
            together = (noise_before + noise_after) * before * after
            found[at] = step**2 / ((apart if apart > together else together) + 1e-300)
        for at in range(len(found)):
            strongest = found[at] if found[at] > strongest else strongest
    return strongest


@summing_helper
def _detail(
    contrasts: Floats, widths: Floats, clear: Floats, window: int, cap: float, bar: float
) -> float:
    """The clearest class's ratio of signal to noise at this scale, less what chance gives."""
    weights = np.empty(len(clear))
    total = squares = 0.0
    for at in range(len(clear)):
        weights[at] = clear[at] * min(widths[at], widths[at + 1])
        total += weights[at]
        squares += weights[at] ** 2
    if total == 0:
        return 0.0
    largest = 0.0
    for code in range(len(contrasts)):
        mean = 0.0
        for at in range(len(clear)):
            mean += weights[at] * (contrasts[code, at] if contrasts[code, at] < cap else cap)
        largest = max(largest, mean / total)
    # Contrasts whose windows overlap are correlated, over two thirds of a window.
    independent = total**2 / squares / max(2 * window / 3, 1.5)
    return float(largest - 1 - bar * np.sqrt(2 / independent))


@helper
def _partings(masses: Floats) -> Bools:
    """The borders that no class has rows on both sides of."""
    parted = np.ones(masses.shape[1] - 1, np.bool_)
    for own in masses:
        first, last = 0, len(own) - 1
        while first < last and own[first] == 0:
            first += 1
        while last > first and own[last] == 0:
            last -= 1
        for at in range(first, last):
            parted[at] = False
    return parted


@helper
def _close_edges(
    contrasts: Floats,
    clear: Floats,
    parted: Bools,
    window: int,
    sharp: bool,
    bar: float,
    edges: Floats,
) -> bool:
    """Wide windows see one edge from several borders; it lies where the contrast peaks."""
    closed = False
    for at in range(len(edges)):
        if sharp or parted[at]:
            for own in contrasts:
                peak = own[at] >= max(own[max(at - 1, 0)], own[min(at + 1, len(own) - 1)])
                if peak or window == 1:
                    evidence = own[at] * (1.0 if parted[at] else clear[at])
                    edges[at] = max(edges[at], min((evidence - bar) / _EDGE_RAMP + 0.5, 1.0))
            closed |= edges[at] > 0
    return closed


@helper
def _fill_clear(edges: Floats, window: int, clear: Floats) -> None:
    """How free of edges each border's two windows are. An edge explains any contrast across it."""
    running = np.zeros(len(edges) + 1)
    for at in range(len(edges)):
        running[at + 1] = running[at] + edges[at]
    for at in range(len(edges)):
        crossed = running[min(at + window, len(edges))] - running[max(at + 1 - window, 0)]
        clear[at] = max(1 - crossed, 0.0)


@summing_helper
def _diffuse(masses: Floats, widths: Floats, bandwidth: float, edges: Floats) -> Floats:
    """Two implicit steps of the heat equation, in place: a bell-shaped kernel of sd `bandwidth`.

    No mass is lost, and none crosses an end or a closed edge. Each step is a tridiagonal system,
    solved by Thomas's algorithm. Returns the share of its variance that each cell keeps.
    """
    cells, length = len(widths), bandwidth / 2
    # The last cell conducts and passes nothing on, which also serves as the first one's left side.
    conductance, passed, inverse = np.zeros(cells), np.empty(cells), np.empty(cells)
    from_left, behind = np.empty(cells), 0.0
    for at in range(cells):
        if at < cells - 1 and edges[at] < 1:
            distance = (widths[at] + widths[at + 1]) / 2
            conductance[at] = length**2 / (distance + 4 * length * edges[at] / (1 - edges[at]))
        from_left[at] = behind
        inverse[at] = 1 / (widths[at] + behind + conductance[at])
        passed[at] = conductance[at] * inverse[at]
        behind = (widths[at] + behind) * passed[at]
    for own in masses:
        for _ in range(2):
            carried = density = 0.0
            for at in range(cells):
                carried = own[at] = own[at] + carried * passed[at - 1]
            for at in range(cells - 1, -1, -1):
                density = own[at] * inverse[at] + density * passed[at]
                own[at] = density * widths[at]
    kept, ahead = np.empty(cells), 0.0
    for at in range(cells - 1, -1, -1):
        stays = widths[at] / (widths[at] + from_left[at] + ahead)
        # A wide kernel keeps 5/16 of what stays in the cell after one step; none keeps it all.
        kept[at] = stays * (5 + 11 * stays) / 16
        link = conductance[at - 1]
        ahead = (widths[at] + ahead) * link / (widths[at] + ahead + link)
    return kept
