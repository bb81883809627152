name: immature-label
summary: Rows carry a label that was not final when the outcomes were extracted.
severity: error
evidence: [data]
judges: rows
meaning: |
  A row has a label although its timestamp, or else its prediction point plus the maturation, is after `observed_until`.
  `rows` counts those rows, in any set or none.
why: |
  A customer who has not churned yet is recorded as one who stayed. The most recent rows, which are usually the test
  set, get too few positives.
fix: |
  Cut by time, whatever the label: drop every row that was predicted too recently for any outcome to be final. The
  finding gives the date. Or extract the outcomes again later.

  Do not drop or null only the unresolved rows. One class usually resolves sooner, so the recent rows that remain would
  be mostly of that class.
failing:
  spec: |
    version: 1
    data: data.csv
    prediction_point: day
    label: {column: churned, maturation: 30d, observed_until: 2026-05-15}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      day,spend,churned
      2026-03-02,12.5,1
      2026-04-15,33.9,0
      2026-05-01,47.2,0
passing:
  spec: |
    version: 1
    data: data.csv
    prediction_point: day
    label: {column: churned, maturation: 30d, observed_until: 2026-05-15}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      day,spend,churned
      2026-03-02,12.5,1
      2026-04-15,33.9,0
