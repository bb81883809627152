name: cross-split-duplicates
summary: A held-out row equals an earlier set's row in every feature.
severity: error
evidence: [data, code]
judges: split
checklist: duplicates
thresholds:
  doubt_margin:
    value: 4
    why: >-
      Equal pairs up to this many times the number expected by chance are ignored. On tables without copies, the
      estimate is off by about this much.
  sure_margin:
    value: 20
    why: >-
      Beyond this many times the expected number, they are an error. True copies exceed it by orders of magnitude.
  significance:
    value: 0.01
    why: >-
      The p-value that the count must reach even with the margin. It lets one copy among precise columns be an error.
meaning: |
  Null equals null. A known entity at another prediction point is no duplicate. One copy is enough, and `rows` counts
  the held-out rows.

  Row ids are left out: text or a near-consecutive run of integers that is distinct on every row. So is any other column
  that differs on nine rows in ten (up to two of them floats), where the rows are then equal beyond chance. It takes
  five such rows if the column looks like a measurement, and equal labels if many rows recur. Prose is never an id.

  Coarse features make equal rows by chance. To estimate how many, the rule counts the pairs that match in all columns
  but one, or but a few that change together, and scales by their odds of agreeing. Columns that are derived from others
  are no further evidence, and a nearly constant column explains nothing by itself. Equal rows that chance explains draw
  no finding. Doubtful ones are a warning, as are a few that chance would explain if one column were a hash or a score of
  the others. Blank records, which hold only nulls, zeros and very common values, are no evidence of copying.
why: |
  A model scores a row that it has memorised perfectly, so every copy moves the held-out score towards the training
  score.
fix: |
  Remove duplicates before splitting. Oversample only within the training rows.
failing:
  spec: |
    version: 1
    data: data.csv
    label: {column: sold}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      id,area,price,year,sold,set
      1,54.5,210400,1962,0,train
      2,81.0,329900,1999,1,train
      3,67.5,254000,1931,0,train
      4,120.0,498500,2012,1,train
      5,43.0,161000,1974,1,train
      6,81.0,329900,1999,1,test
passing:
  spec: |
    version: 1
    data: data.csv
    label: {column: sold}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      id,area,price,year,sold,set
      1,54.5,210400,1962,0,train
      2,81.0,329900,1999,1,train
      3,67.5,254000,1931,0,train
      4,120.0,498500,2012,1,train
      5,43.0,161000,1974,1,train
      6,92.5,371000,1985,1,test
code:
  meaning: |
    `datalint code` warns where rows are resampled or augmented before they are split, and where a model is scored on
    rows that it was fitted on though a split, a name or a caption calls them held out.
  failing: |
    X, y = load_breast_cancer(return_X_y=True)
    X, y = SMOTE().fit_resample(X, y)
    X_train, X_test, y_train, y_test = train_test_split(X, y)
    print(SVC().fit(X_train, y_train).score(X_test, y_test))
  passing: |
    X, y = load_breast_cancer(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y)
    X_train, y_train = SMOTE().fit_resample(X_train, y_train)
    print(SVC().fit(X_train, y_train).score(X_test, y_test))
