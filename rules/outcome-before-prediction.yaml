name: outcome-before-prediction
summary: A row's outcome was already known at its prediction point.
severity: error
evidence: [data]
judges: rows
meaning: |
  A row has a label whose `available_at` is before the prediction point. Exactly at the prediction point is not before.
  `rows` counts those rows, in any set or none.

  The rule is skipped where the label's `window` begins before the prediction point, since an outcome may then come
  first. A timestamp that is a date alone proves nothing against a prediction later on the same day, and such rows are
  listed as skipped.
why: |
  A model that scores patients 24 hours after admission is never asked about those who died or went home within 12. In
  the table they are the easiest rows, because their features were recorded after the outcome. They raise the score, and
  teach patterns that production never meets.
fix: |
  Keep only the rows that were still at risk at the prediction point. Production knows that too, so the cut is no leak.
failing:
  spec: &spec |
    version: 1
    data: data.csv
    prediction_point: {column: admitted_at, offset: 24h}
    label: {column: died, available_at: {column: left_at}}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      admitted_at,left_at,pulse,died
      2026-03-02 08:00,2026-03-06 11:30,72,0
      2026-03-02 21:15,2026-03-03 04:40,141,1
      2026-03-03 13:05,2026-03-12 09:10,118,1
passing:
  spec: *spec
  files:
    data.csv: |
      admitted_at,left_at,pulse,died
      2026-03-02 08:00,2026-03-06 11:30,72,0
      2026-03-03 13:05,2026-03-12 09:10,118,1
