name: shuffled-label-signal
summary: The model beats chance on labels that were shuffled.
severity: warning
evidence: [model]
judges: control
thresholds:
  margin:
    value: 0.05
    why: How far above chance the mean of the permutations must be. Less would not change a decision.
  standard_errors:
    value: 4
    why: It must also be this many standard errors above chance, since small held-out sets score by luck.
meaning: |
  The labels are permuted before the split, five times, and each time the model is refitted and scored on the permuted
  labels. Every permutation scores above chance, and their mean clearly so.

  Where entities are scored as new, labels move between whole entities. Shuffling rows would hide the leak, since the rows
  of one entity would no longer agree.
why: |
  No feature can predict a shuffled label. Whatever the model scores on one comes from the setup, and the real score has
  it too.
fix: |
  Split by the entity. With your own estimator, also see that it keeps nothing between fits.
failing:
  spec: |
    version: 1
    data: data.csv
    entities:
      - keys: patient
    label: {column: relapsed}
    split: {strategy: random}
    columns:
      "*": {available_at: before}
  tables:
    data.csv: |
      SELECT n % 100 AS patient, (n % 100) * 37 % 101 + u1 / 10 AS height, g1 AS pulse,
        (n % 100) * 61 % 103 < 50 AS relapsed
      FROM random
passing:
  spec: |
    version: 1
    data: data.csv
    entities:
      - keys: patient
    label: {column: relapsed}
    split: {strategy: group, by: patient}
    columns:
      "*": {available_at: before}
  tables:
    data.csv: |
      SELECT n % 100 AS patient, (n % 100) * 37 % 101 + u1 / 10 AS height, g1 AS pulse,
        (n % 100) * 61 % 103 < 50 AS relapsed
      FROM random
