name: insufficient-gap
summary: Training labels mature after the first held-out prediction.
severity: error
evidence: [spec, data]
judges: split
checklist: order
hidden_by: [split-not-in-time-order]
meaning: |
  The gap between the sets must be at least the label's maturation; equal is enough. With data, each training label's
  timestamp, or else its prediction point plus the maturation, is compared with the first held-out prediction, and `rows`
  counts those that come after it. A declared gap that is short but affects no row is `info`.

  It is a warning between validation and test, and between sets that keep entities apart and ignore time. Where most of
  those rows are themselves later than that prediction, a reported `split-not-in-time-order` stands in for it.
  Where each entity has a clock of its own, a label waits only for that entity's first held-out prediction.

  With `strategy: purged`, training rows may follow held-out ones. `rows` then counts those whose label's period overlaps
  a held-out label's, or begins within the `embargo` after it ends; touching is allowed. The period is the label's
  `window`, or else runs from the prediction point to the label's timestamp or maturation.
why: |
  On the day that the test period begins, the latest training labels did not exist. They describe the same weeks as the
  first test labels, so the score is one that no model could have earned then.
fix: |
  End the training set earlier or start the held-out set later. The finding gives both dates. For a purged split
  it says which training rows to drop.
failing:
  spec: |
    version: 1
    prediction_point: scored_at
    label: {column: churned, maturation: 30d}
    split:
      sets:
        train: {until: 2026-04-24}
        test: {from: 2026-05-01}
passing:
  spec: |
    version: 1
    prediction_point: scored_at
    label: {column: churned, maturation: 30d}
    split:
      sets:
        train: {until: 2026-04-01}
        test: {from: 2026-05-01}
