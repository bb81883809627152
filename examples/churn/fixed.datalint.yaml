# The refund is no longer a feature, and training ends 30 days before the test period.
version: 1
name: churn
owner: growth-ml
data: churn.csv
prediction_point: scored_at

entities:
  - keys: customer_id
    scoring: known

label:
  column: churned
  maturation: 30d
  observed_until: 2026-08-01

split:
  sets:
    train: {until: 2026-04-01}
    test: {from: 2026-05-01}

columns:
  plan: {available_at: before}
  tenure_months: {available_at: 0d}
  "*_30d": {window: {from: -30d}, owner: product}
  refund_issued: {available_at: +4d, owner: billing, role: ignore}
