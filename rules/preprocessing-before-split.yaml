name: preprocessing-before-split
summary: A step that learns from rows was fitted on all of them.
severity: error
evidence: [spec, data, code, replay]
checklist: preprocessing
objects_to: fitted_on_all
hidden_by: [global-target-statistic]
thresholds:
  significance:
    value: 0.05
    why: >-
      The probability that a common value lies this near the mean or median by chance, divided among the columns. It can
      be high because the value must also stand out from its neighbours and differ from the training statistic.
  least_explained:
    value: 0.8
    why: >-
      The share of the imputed rows whose value must be their group's statistic. Small groups often fall back on an
      overall one.
  least_interpolated:
    value: 4
    why: How many of a class's probed rows must lie between two others. A real table may hold one or two by chance.
meaning: |
  A step under `preprocessing`, or a column that is no statistic of the label, is fitted on all rows.

  Whatever is declared, these traces in the values are warnings:

  | Step | Trace |
  |---|---|
  | Imputation | Missing values were replaced by the mean or median of all rows, overall or by one key or two, rounded or not. |
  | Imputation by class | Held-out rows hold a mean or median of the row's own class, whichever rows it came from. |
  | Scaling | A standard, min-max or robust scale is exact over all rows, and not over the training rows. A standard one may be in any units with a round mean and deviation, such as 100 and 15, and a robust one times any power of ten. |
  | Centring | An unrounded column that is not symmetric has a mean of exactly 0 over all rows, and not over the training rows. |
  | Oversampling | Rows lie exactly between two others, as SMOTE makes them, and the split separates the three. |

  A step may be fitted on every set before the last labelled one. Where those rows give the same values as all rows do,
  as they often do for a median or a range, there is no finding. Rows that repeat within their set are also counted once.
  Where a column was winsorised afterwards, its lost tails are estimated, so a mean shows less often, and a scale usually
  only on several columns. Where a few rows or cells were lost afterwards, a standard scale usually shows on eight columns
  together, and an imputed mean on about twelve.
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
code:
  meaning: |
    `datalint code` warns where a scaler, imputer, vectoriser, selector, decomposition or hand-made statistic learns
    from rows that a split or cross-validation holds out, where training and test tables are joined to prepare them, and
    where a held-out set is prepared with its own statistics.
  failing: |
    X, y = load_breast_cancer(return_X_y=True)
    X = SelectKBest(k=5).fit_transform(X, y)
    print(cross_val_score(SVC(), X, y))
  passing: |
    X, y = load_breast_cancer(return_X_y=True)
    print(cross_val_score(make_pipeline(SelectKBest(k=5), SVC()), X, y))
