"""From a messy export of customers to a report on who leaves. Needs the `plot` extra.

python examples/churn.py [EXPORT.csv TARGET] [--report churn.html]

Without a file it simulates one, with money and dates as text, gaps, and a leak.
"""

import argparse
import io
from datetime import date, timedelta

import numpy as np
import polars as pl

import polars_densel as dn


def simulated_export(rows=5000):
    random = np.random.default_rng(0)
    days, fee = random.integers(30, 2000, rows), random.gamma(6, 150, rows)
    calls, monthly = random.poisson(1, rows), random.random(rows) < 0.5
    left = random.logistic(3.8, size=rows) < 0.6 * calls + 1.3 * monthly + fee / 1000 - days / 900
    columns = {
        "Row": np.arange(1, rows + 1),
        "Joined": [f"{date(2024, 12, 31) - timedelta(int(ago)):%d/%m/%Y}" for ago in days],
        "Yearly fee": [f"${amount:,.2f}" for amount in fee],
        "Contract": np.where(monthly, random.choice(["Monthly", "Monthly "], rows), "Yearly"),
        "Support calls": np.where(random.random(rows) < 0.03, "N/A", calls.astype(str)),
        "Discount": random.choice(["0%", "5%", "12.5%"], rows),
        "Region": random.choice(["North", "South", "East", "West"], rows),
        "Currency": "USD",
        "Reason given": np.where(left, random.choice(["Price", "Moved", ""], rows), ""),
        "Status": np.where(left, "left", "stayed"),
    }
    return io.StringIO(pl.DataFrame(columns).write_csv())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("export", nargs="?")
parser.add_argument("target", nargs="?", default="Status")
parser.add_argument("--report", default="churn.html")
options = parser.parse_args()
target = options.target
pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, float_precision=3)
pl.Config(tbl_width_chars=120, fmt_str_lengths=90, tbl_rows=20)

export = pl.read_csv(options.export or simulated_export(), infer_schema=False)
print("How each column is read:")
print(export.densel.fit(dn.Clean(), target=target).explain().drop("step"))

leaks = export.densel.audit(target)
print("\nColumns that give the answer away, and are dropped:")
print(leaks)
honest = export.drop(pl.selectors.by_name(leaks["column"]))

print("\nWhat goes with the outcome:")
print(honest.densel.clean(target).densel.rank(target).select("feature", "score", "q_value").head(8))

model = honest.densel.train(target, steps=[dn.Clean(), dn.Select(k="auto")])
print(f"\nA model of {model.features}. {model.scheme}")
print(f"Balanced error rate: {model.expected_ber:.3f}")
print(f"The report is in {export.densel.report(target, options.report, model=model)}")
