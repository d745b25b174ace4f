"""Segment customers by how recently, how often and for how much they buy.

    python examples/customer_segments.py [ORDERS.csv]

The file has the columns customer, date and amount. Without one, a year of orders is simulated.
"""

import sys

import numpy as np
import polars as pl

from kentroid import cluster_table


def simulated_orders():
    rng = np.random.default_rng(0)
    # Regulars, occasional big spenders, and people who came in January and never returned.
    kinds = rng.choice(3, 900, p=[0.3, 0.2, 0.5])
    customers = np.repeat(np.arange(900), 1 + rng.poisson(np.array([30, 6, 1])[kinds]))
    days = rng.integers(np.array([365, 365, 31])[kinds[customers]])
    amounts = rng.lognormal(np.log([25, 300, 40])[kinds[customers]], 0.3).round(2)
    dates = np.datetime64("2026-01-01") + days
    return pl.DataFrame({"customer": customers, "date": dates, "amount": amounts})


orders = pl.read_csv(sys.argv[1], try_parse_dates=True) if sys.argv[1:] else simulated_orders()
customers = orders.group_by(customer_id="customer", maintain_order=True).agg(
    recency=(orders["date"].max() - pl.col("date").max()).dt.total_days(),
    frequency=pl.len(),
    value=pl.col("amount").sum(),
)
segments = cluster_table(customers)
print(segments)
segments.write("segments.xlsx")
segments.report("segments.html")
print("\nWrote segments.xlsx and segments.html.")
