"""Time `clean` beside the Polars expression that would read each column, written by hand.

python benchmarks/cleaning.py
"""

import measure
import numpy as np
import polars as pl

import polars_densel as dn

ROWS, COLUMNS = 500_000, 4
text = pl.all().str


def kinds():
    random = np.random.default_rng(0)
    numbers = random.lognormal(7, 1.5, ROWS)
    moments = pl.Series(random.integers(16 * 10**8, 17 * 10**8, ROWS) * 10**6).cast(pl.Datetime)
    towns = np.array([" Lyon", "Nice ", "S\u00e8te", "Se\u0300te", "Metz"])
    return {
        "Plain numbers": ([f"{x:.2f}" for x in numbers], pl.all().cast(pl.Float64)),
        "Money": ([f"${x:,.2f}" for x in numbers], text.replace_all("[$,]", "").cast(pl.Float64)),
        "Percentages": (
            [f"{x % 30:.1f}%" for x in numbers],
            text.strip_suffix("%").cast(pl.Float64),
        ),
        "Dates": (moments.dt.to_string("%m/%d/%Y"), text.to_date("%m/%d/%Y")),
        "Timestamps": (moments.dt.to_string("%F %T"), text.to_datetime("%F %T")),
        "Labels": (random.choice(towns, ROWS), text.strip_chars().str.normalize("NFC")),
    }


def compare(name, values, expression):
    frame = pl.DataFrame({f"x{at}": pl.Series(values).shuffle(at) for at in range(COLUMNS)})
    recipe = dn.densel(frame).fit(dn.Clean())
    assert frame.densel.apply(recipe).equals(frame.select(expression))
    by_hand = measure.seconds(lambda: frame.select(expression))
    calls = (
        lambda: frame.densel.apply(recipe),
        lambda: frame.densel.clean(),
        lambda: frame.lazy().densel.clean().collect(),
    )
    ratios = (f"{by_hand / measure.seconds(call):.2f}" for call in calls)
    measure.print_row(name, f"{by_hand * 1e3:.0f}", *ratios)


if __name__ == "__main__":
    measure.describe_machine("numba")
    measure.print_header("Text", "By hand, ms", "`apply`", "`clean`", "Lazy `clean`")
    for name, (values, expression) in kinds().items():
        compare(name, values, expression)
