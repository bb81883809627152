name: preprocessing-before-split
summary: A step that learns from rows was fitted on all of them.
severity: error
evidence: [spec, data]
rank: 50
hidden_by: [global-target-statistic]
meaning: |
  A step under `preprocessing`, or a column that is no statistic of the label, is fitted on all rows.
why: |
  An imputer or a scaler passes the held-out rows' distribution into training. Selection and resampling pass far more:
  either can make noise look predictive.
fix: |
  Split first and fit each step on the training rows, as a scikit-learn `Pipeline` does. Then declare `fitted_on:
  train`.
failing:
  spec: |
    version: 1
    label: {column: price}
    preprocessing:
      - {step: impute, columns: [rooms], fitted_on: all}
passing:
  spec: |
    version: 1
    label: {column: price}
    preprocessing:
      - {step: impute, columns: [rooms], fitted_on: train}
