name: future-window
summary: A window needs events that are not readable at the prediction point.
severity: error
evidence: [spec, data]
rank: 30
meaning: |
  A window is readable at its `to`, plus the time that its events take: the source's delay, the availability of the `of`
  column, or the label's maturation. That must not be after the prediction point. A source aggregated with no window
  always is. `as_of: true` excuses the delays, never a positive `to`.

  It is a warning where the window includes the very instant of the prediction and nothing says that `of` is available
  then.
why: |
  The warehouse has every event by the time the training set is built. Production has only those that have arrived, so
  the same query gives other values there.
fix: |
  End the window earlier by the delay, or join on each event's arrival time and declare `as_of: true`.
failing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    sources:
      payments: {time: paid_at, delay: 2h}
    columns:
      spend_7d:
        aggregate: {function: sum, of: amount, source: payments, by: customer_id}
        window: {from: -7d, to: 0d}
passing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    sources:
      payments: {time: paid_at, delay: 2h}
    columns:
      spend_7d:
        aggregate: {function: sum, of: amount, source: payments, by: customer_id}
        window: {from: -7d, to: -2h}
