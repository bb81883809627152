name: selection-on-outcome
summary: Which rows the table has depends on what happened later.
severity: error
evidence: [data, replay]
blames: false
thresholds:
  least_odds_ratio:
    value: 2
    why: How much commoner a class must be near the cut-off. Where classes resolve about as fast, leaving rows out is harmless.
  significance:
    value: 0.001
    why: >-
      The probability of a false alarm. Earlier rows choose the class and the latest confirm it; without a timestamp, all
      classes and stopping times share it (Bonferroni).
meaning: |
  `datalint replay` removed the events that became available after a cut-off, and rows that were mature by then came or
  went. Only prediction points that both builds have are compared, so a pipeline may drop those too recent to label.
  `rows` counts the rows that went, and one for each prediction point that gained any.

  It is a warning where rows that were mature in one of `snapshots` have gone, since they may have been dropped at random.
  Rows outside the periods that the table's sets cover do not count.

  `datalint check` warns where the outcomes' timestamps stop at a cut-off, and the latest rows are as much of one class
  as keeping only the resolved ones would make them (right truncation). The timestamp is the label's `available_at`, or
  else any later time that is no feature. `rows` counts the rows too recent for a slow outcome. Training rows that were
  purged before a later set are not judged. Without such a timestamp, it warns where classes that were steady all but stop
  before the table ends, were never as rare before, and no other rows take their place. With a split in time, the stop
  must lie within one period, since training rows may be resampled.
why: |
  This is survivorship bias. A table of the customers who are still active today has none of those who left, but
  production scores them all. The base rate is wrong, and so is every score.
fix: |
  Choose the rows of each prediction point from the events that were available at it: "ordered in the 60 days before",
  not "active at the export".

  Where unresolved rows were left out, drop every row too recent for a slow outcome, whatever its label.
failing:
  spec: &spec |
    version: 1
    prediction_point: t0
    entities: [{keys: customer, scoring: known}]
    label: {column: repeat, maturation: 30d}
    sources:
      orders: {data: orders.parquet, time: day}
    columns:
      "*": {available_at: before}
  tables: &tables
    orders.parquet: |
      SELECT n % 200 AS customer, CAST(20089 + CAST(u1 * 365 AS INT) AS DATE) AS day, 100 * u2 AS amount FROM random
  function: features.py:build
  files:
    features.py: |
      import pandas as pd

      def build(orders):
          snapshots = []
          for t0 in pd.date_range("2025-03-01", periods=8, freq="MS"):
              table = orders[pd.to_datetime(orders.day) <= t0].groupby("customer").agg(typical=("amount", "median"))
              active = orders[pd.to_datetime(orders.day) > "2025-11-01"]
              table = table[table.index.isin(active.customer)]
              coming = orders[(pd.to_datetime(orders.day) - t0).dt.days.between(1, 30)]
              snapshots.append(table.assign(t0=t0, repeat=table.index.isin(coming.customer)))
          return pd.concat(snapshots)
passing:
  spec: *spec
  tables: *tables
  function: features.py:build
  files:
    features.py: |
      import pandas as pd

      def build(orders):
          snapshots = []
          for t0 in pd.date_range("2025-03-01", periods=8, freq="MS"):
              table = orders[pd.to_datetime(orders.day) <= t0].groupby("customer").agg(typical=("amount", "median"))
              active = orders[(t0 - pd.to_datetime(orders.day)).dt.days.between(0, 60)]
              table = table[table.index.isin(active.customer)]
              coming = orders[(pd.to_datetime(orders.day) - t0).dt.days.between(1, 30)]
              snapshots.append(table.assign(t0=t0, repeat=table.index.isin(coming.customer)))
          return pd.concat(snapshots)
