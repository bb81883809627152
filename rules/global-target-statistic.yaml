name: global-target-statistic
summary: A statistic of the label has seen held-out labels.
severity: error
evidence: [spec, data]
rank: 40
hidden_by: [future-window]
meaning: |
  A statistic of the label, such as a target encoding, is fitted on all rows; or on all of train while several folds are
  held out in turn. An aggregate with neither a window nor `fitted_on` counts as fitted on all rows.
why: |
  Each held-out row's own label goes into its feature. In a group of five rows, a fifth of the value is the answer.
fix: |
  Fit the statistic on the training rows, or inside each fold, and declare `fitted_on: train` or `out_of_fold`.
failing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    columns:
      region_churn_rate:
        aggregate: {function: mean, of: churned, by: region}
        fitted_on: all
passing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    columns:
      region_churn_rate:
        aggregate: {function: mean, of: churned, by: region}
        fitted_on: out_of_fold
