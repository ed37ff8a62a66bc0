"""Are the ratios right and the p-values honest? Simulations with known answers.

python benchmarks/calibration.py [--columns 4000] [areas] [noise] [designs] [power]
"""

import argparse
import warnings

import measure
import numpy as np
import polars as pl
from scipy import stats

import polars_densel  # noqa: F401

AREA_ROWS = 10_000
LEVELS = (0.05, 0.01, 0.001)


def normal_area(shift):
    return 2 * (2 * stats.norm.cdf(shift / 2) - 1)


def ripple(random, y, waves, depth):
    """Uniform values that each class leans to, or away from, in alternate half waves."""
    x = random.random(len(y))
    flip = random.random(len(y)) < depth * np.sin(2 * np.pi * waves * x) * (2 * y - 1)
    return np.where(flip, (x + 0.5 / waves) % 1, x)


def mixed(random, share, first, second):
    return np.where(random.random(len(first)) < share, first, second)


# Values for classes y of 0 and 1, and the true area.
SHAPES = {
    "shift of 1 sd": (lambda r, y: r.normal(y), normal_area(1)),
    "shift of 0.2 sd": (lambda r, y: r.normal(0.2 * y), normal_area(0.2)),
    "shift of 5 sd": (lambda r, y: r.normal(5 * y), normal_area(5)),
    "no difference": (lambda r, y: r.normal(0 * y), 0),
    "three times the spread": (lambda r, y: r.normal(0, 1 + 2 * y), 0.969),
    "Cauchy, shifted": (lambda r, y: r.standard_cauchy(len(y)) + 2 * y, 1),
    "log-normal(0, 5), shifted": (lambda r, y: r.lognormal(5 * y, 5), normal_area(1)),
    "two far modes": (lambda r, y: r.normal(3 * y) + 1e3 * (r.random(len(y)) < 0.25), 1.733),
    "20 far modes": (lambda r, y: r.normal(y) + 100 * r.integers(20, size=len(y)), normal_area(1)),
    "50 far modes": (lambda r, y: r.normal(3 * y) + 99 * r.integers(50, size=len(y)), 1.733),
    "100 far modes": (lambda r, y: r.normal(3 * y) + 99 * r.integers(100, size=len(y)), 1.733),
    "metres and millimetres": (
        lambda r, y: r.normal(17 + 2 * y) * r.choice([0.1, 100], len(y)),
        normal_area(2),
    ),
    "codes -999 to -996": (
        lambda r, y: mixed(r, 0.28, r.integers(-999, -995, len(y)), r.normal(3 * y)),
        1.248,
    ),
    "odd or even of 30": (lambda r, y: 2 * r.integers(15, size=len(y)) + y, 2),
    "odd or even of 600": (lambda r, y: 2 * r.integers(300, size=len(y)) + y, 2),
    "leaning to odd of 60": (
        lambda r, y: 2 * r.integers(30, size=len(y)) + (r.random(len(y)) < 0.4 + 0.2 * y),
        0.4,
    ),
    "same 200 whole numbers": (lambda r, y: r.integers(200, size=len(y)), 0),
    "half odd or even, half alike": (
        lambda r, y: mixed(r, 0.5, 2 * r.integers(40, size=len(y)) + y, r.normal(500 + 0 * y)),
        1,
    ),
    "one class rounded": (
        lambda r, y: np.where(y, r.normal(0 * y, 9).round(), r.normal(0 * y, 9)),
        2,
    ),
    "five spikes of 3%": (
        lambda r, y: mixed(r, 0.15 * y, r.integers(-2, 3, len(y)) / 2, r.normal(0 * y)),
        0.3,
    ),
    "a tenth elsewhere": (lambda r, y: mixed(r, 0.1, r.normal(50 + 50 * y), r.normal(0 * y)), 0.2),
    "10 shallow ripples": (lambda r, y: ripple(r, y, 10, 0.2), 0.8 / np.pi),
    "40 ripples": (lambda r, y: ripple(r, y, 40, 0.5), 2 / np.pi),
}

NOISE = {
    "normal": lambda r, shape: r.normal(size=shape),
    "two modes": lambda r, shape: r.normal(size=shape) + 100 * (r.random(shape) < 0.3),
    "counts": lambda r, shape: r.poisson(2, shape),
    "rounded": lambda r, shape: r.normal(0, 20, shape).round(),
    "mostly zero": lambda r, shape: r.exponential(size=shape) * (r.random(shape) < 0.05),
    "gappy": lambda r, shape: np.where(r.random(shape) < 0.1, np.nan, r.normal(size=shape)),
    "flag": lambda r, shape: r.random(shape) < 0.3,
    "rare flag": lambda r, shape: r.random(shape) < 0.01,
    "4 levels": lambda r, shape: r.integers(4, size=shape),
    "many levels": lambda r, shape: np.minimum(r.zipf(1.3, shape), 5000),
}
CLASS_SIZES = [
    (5, 5),
    (12, 12),
    (100, 100),
    (5, 1000),
    (50, 5000),
    (6, 6, 6),
    (300, 200, 8),
    (10,) * 30,
    (20_000, 20_000),
    (300, 1_000_000),
]


def noise_table(random, kind, shape, rows=slice(None)):
    frame = pl.DataFrame(NOISE[kind](random, shape)[rows], orient="row")
    return frame.cast(pl.String) if "levels" in kind else frame


def print_false_alarms(name, rankings):
    """Over all shapes, and for the worst of them; then the noise's scores."""
    p = {kind: ranking["p_value"].to_numpy() for kind, ranking in rankings.items()}
    every = np.concatenate(list(p.values()))
    worst = max(p, key=lambda kind: np.mean(p[kind] < 0.01))
    measure.print_row(
        name,
        f"{len(every):,}",
        *(f"{np.mean(every < level):.4f}" for level in LEVELS),
        f"{np.mean(p[worst] < 0.01):.4f} ({worst})",
        f"{pl.concat(rankings.values())['score'].mean():.3f}",
    )


def print_false_alarm_header(name):
    levels = (f"p < {level}" for level in LEVELS)
    measure.print_header(name, "Columns", *levels, "Worst shape, p < 0.01", "Mean score")


def areas(random, _columns):
    measure.print_header("Shape, 10,000 rows a class", "Truth", "Mean ratio", "Worst error of 20")
    y = np.arange(2 * AREA_ROWS) % 2
    for name, (draw, truth) in SHAPES.items():
        frame = pl.DataFrame([draw(random, y) for _ in range(20)]).with_columns(y=y)
        ratios = frame.densel.rank("y")["ratio"].to_numpy()
        measure.print_row(
            name, *(f"{v:.3f}" for v in (truth, ratios.mean(), abs(ratios - truth).max()))
        )


def noise(random, columns):
    print_false_alarm_header("Class sizes")
    for sizes in CLASS_SIZES:
        y = np.repeat(np.arange(len(sizes)), sizes)
        shape = (len(y), max(min(columns, 5000 * columns // len(y)), 1))
        tables = ((kind, noise_table(random, kind, shape).with_columns(y=y)) for kind in NOISE)
        name = f"{len(sizes)} of {sizes[0]}" if len(sizes) > 3 else ", ".join(map(str, sizes))
        print_false_alarms(name, {kind: table.densel.rank("y") for kind, table in tables})


def weighted(spread, rows, share):
    def make(random, kind, columns):
        frame = noise_table(random, kind, (rows, columns))
        weights = random.lognormal(0, spread, rows)
        return frame.with_columns(y=np.arange(rows) < share * rows, w=weights), {"weights": "w"}

    return make


def repeated(pick):
    def make(random, kind, columns):
        rows = pick(random)
        return noise_table(random, kind, (400, columns), rows).with_columns(y=rows % 4 == 0), {}

    return make


def grouped(count, share, *, mixed_labels=False):
    """Groups of uneven size. From column to column, ever fewer rows have their group's value."""

    def make(random, kind, columns):
        group = np.repeat(np.arange(count), random.integers(2, 3000 // count, count))
        values = NOISE[kind](random, (count, columns))[group]
        own = NOISE[kind](random, values.shape)
        y = group < share * count
        if mixed_labels:  # and each group has a class effect of its own, in either direction
            y = random.random(len(group)) < share
            other = NOISE[kind](random, (count, columns))[group]
            values = np.where(y[:, None], other, values)
        values = np.where(random.random(values.shape) < np.linspace(0, 1, columns), own, values)
        frame = pl.DataFrame(values, orient="row")
        frame = frame.cast(pl.String) if "levels" in kind else frame
        return frame.with_columns(y=y, g=group), {"groups": "g"}

    return make


def drifting(random, kind, columns):
    """Values and classes that each stay for a while."""
    spell = np.cumsum(random.random((2, 4000)) < 1 / 40, axis=1)
    frame = noise_table(random, kind, (spell.max() + 1, columns), spell[0])
    y = (random.random(spell.max() + 1) < 0.4)[spell[1]]
    return frame.with_columns(y=y, t=np.arange(4000)), {"time": "t"}


def confounded(random, kind, columns):
    """Values that depend on age, as the class does."""
    age = random.normal(size=2000)
    young, old = (NOISE[kind](random, (2000, columns)) for _ in range(2))
    high = random.random((2000, columns)) < stats.norm.cdf(age)[:, None]
    frame = pl.DataFrame(np.where(high, np.fmax(young, old), np.fmin(young, old)), orient="row")
    frame = frame.cast(pl.String) if "levels" in kind else frame
    return frame.with_columns(y=random.normal(age) > 1, age=age), {"given": "age"}


DESIGNS = {
    "Mild weights, 60 rows": weighted(0.5, 60, 0.5),
    "Wild weights, 400 rows": weighted(2, 400, 0.5),
    "Weights, a rare class": weighted(1, 4000, 0.02),
    "Every row three times": repeated(lambda _: np.tile(np.arange(400), 3)),
    "Rows drawn with replacement": repeated(lambda r: r.integers(400, size=1200)),
    "The rare class oversampled": repeated(
        lambda r: np.append(np.arange(400), 4 * r.integers(100, size=200))
    ),
    "10 groups": grouped(10, 0.5),
    "40 groups, 5 in one class": grouped(40, 0.125),
    "500 groups, 15 in one class": grouped(500, 0.03),
    "8 groups with both classes": grouped(8, 0.3, mixed_labels=True),
    "200 groups with both classes": grouped(200, 0.3, mixed_labels=True),
    "Spells in time": drifting,
    "Given a confounder": confounded,
}


def designs(random, columns):
    print_false_alarm_header("Design")
    for name, make in DESIGNS.items():
        made = ((kind, *make(random, kind, columns // 4)) for kind in NOISE)
        print_false_alarms(name, {k: frame.densel.rank("y", **roles) for k, frame, roles in made})


def power(random, columns):
    measure.print_header("Class sizes", "Difference", "Level", "Found", "Rank test", "Ratio")
    for sizes in [(8, 8), (30, 30), (500, 500), (40, 2000), (40,) * 5]:
        y = np.repeat(np.arange(len(sizes)), sizes)
        error = np.sqrt(1 / sizes[0] + 1 / sizes[1])
        normal = random.normal(size=(len(y), columns))
        slope = (y / y.max())[:, None]
        changes = [
            ("shift of 2.5 errors", 0.05, normal + 2.5 * error * slope),
            ("shift of 4 errors", 0.001, normal + 4 * error * slope),
            ("spread", 0.05, normal * np.exp(3 * error * slope)),
        ]
        for name, level, values in changes:
            ranking = pl.DataFrame(values, orient="row").with_columns(y=y).densel.rank("y")
            parts = [values[y == code] for code in range(len(sizes))]
            test = stats.mannwhitneyu if len(sizes) == 2 else stats.kruskal
            ours, theirs = (ranking["p_value"] < level).mean(), np.mean(test(*parts).pvalue < level)
            found = f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}"
            measure.print_row(", ".join(map(str, sizes)), name, level, *found)


def main():
    parts = {part.__name__: part for part in (areas, noise, designs, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--columns", type=int, default=4000, help="of each shape")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        parts[name](np.random.default_rng(options.seed), options.columns)
        print()


if __name__ == "__main__":
    main()
