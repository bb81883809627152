name: split-not-in-time-order
summary: Training rows are later than the first held-out prediction.
severity: error
evidence: [spec, data, code]
judges: split
checklist: order
meaning: |
  The rows have a prediction point, and the split does not follow it. `rows` counts the training rows later than the
  first held-out one; rows at that same moment are in order. A planned `random` or `group` split draws the finding with
  no count.

  It is a warning where the split keeps repeating entities apart, and between validation and test. A split with
  `strategy: purged` is left to `insufficient-gap`.

  Entities may have clocks of their own, such as a battery's cycles, and order is then judged within each. That takes a
  numeric prediction point on which four in five entities begin in the first tenth of an axis that starts near zero, and
  either end apart or have a name such as `cycle`, `age` or `tenure`. Without such a name they could be one cohort, so an
  entity that is in order but in both sets draws a warning, as does a name such as `week` or `period`. Otherwise the
  order between entities is listed as skipped.
why: |
  A deployed model has seen only the past. One trained on shuffled rows knows the weather, prices and incidents of the
  very days on which it is scored.
fix: |
  Hold out the latest period, and leave the label's maturation as a gap before it.
failing:
  spec: |
    version: 1
    data: data.csv
    prediction_point: day
    label: {column: churned, maturation: 30d}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      day,spend,churned,set
      2026-01-05,12.5,0,train
      2026-02-20,80.1,1,test
      2026-04-24,33.9,0,train
      2026-05-01,47.2,1,test
passing:
  spec: |
    version: 1
    data: data.csv
    prediction_point: day
    label: {column: churned, maturation: 30d}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      day,spend,churned,set
      2026-01-05,12.5,0,train
      2026-02-20,80.1,1,train
      2026-05-01,47.2,1,test
code:
  meaning: |
    `datalint code` warns where rows whose features hold lags or windows are split at random.
  failing: |
    days = pd.read_csv("days.csv")
    days["tomorrow"] = days["sold"].shift(-1)
    days["week"] = days["sold"].rolling(7).mean()
    days = days.dropna()
    print(cross_val_score(Ridge(), days[["week"]], days["tomorrow"], cv=KFold(shuffle=True)))
  passing: |
    days = pd.read_csv("days.csv")
    days["tomorrow"] = days["sold"].shift(-1)
    days["week"] = days["sold"].rolling(7).mean()
    days = days.dropna()
    print(cross_val_score(Ridge(), days[["week"]], days["tomorrow"], cv=TimeSeriesSplit()))
