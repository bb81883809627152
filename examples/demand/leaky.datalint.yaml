# Each day's sales are forecast 14 days ahead. Last week's sales are not known by then, and the folds leave no gap.
version: 1
name: demand
owner: supply-ml
data: demand.csv
prediction_point: {column: day, offset: -14d}

entities:
  - keys: store
    scoring: known

label:
  column: units
  maturation: 15d  # the horizon, and the day itself

split:
  folds:
    - train: {until: 2026-04-01}
      test: {from: 2026-04-01, until: 2026-05-01}
    - train: {until: 2026-05-01}
      test: {from: 2026-05-01, until: 2026-06-01}

columns:
  weekday: {available_at: before}
  promotion: {available_at: {column: day, offset: -4w}, owner: marketing}
  # A day's total is written at the end of that day.
  units_7d_ago: {available_at: {column: day, offset: -6d}}
  units_21d_ago: {available_at: {column: day, offset: -20d}}
