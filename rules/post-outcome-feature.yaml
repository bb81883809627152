name: post-outcome-feature
summary: A feature is available only after the prediction point.
severity: error
evidence: [spec, data]
rank: 20
meaning: |
  A feature is late by its declared offset, through any of its inputs, because it is made from the label, or on some
  rows by its per-row stamp. Available exactly at the prediction point is in time. `rows` counts the rows that have a
  value and a late stamp. Features that are late through one declaration share a finding.
why: |
  A value written after the prediction often records the outcome. The model leans on it in training and in every
  held-out set, and production never has it. No split reveals this.
fix: |
  Drop the feature with `role: ignore`, or rebuild it from the value as it stood at the prediction point.
failing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    columns:
      refund_issued: {available_at: +4d}
passing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    columns:
      refund_issued: {available_at: +4d, role: ignore}
