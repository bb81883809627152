name: entity-overlap
summary: An entity that is scored as new is on both sides of the split.
severity: error
evidence: [spec, data]
rank: 90
meaning: |
  An entity with `scoring: new`, the default, has rows in a held-out set and in an earlier one. `rows` counts the
  held-out rows. A key with a null part is no entity.

  It is a warning that asks where the split is in time order and `scoring` is unstated, and where a planned split is
  linted without the data that would show whether entities repeat.
why: |
  The model can recognise the patient instead of the disease. The held-out score then measures memory, and new patients
  get a worse model.
fix: |
  Split by the entity, as `GroupKFold` does. If production scores the same entities again, declare `scoring: known`.
failing:
  spec: |
    version: 1
    data: data.csv
    entities:
      - keys: patient
    label: {column: relapsed}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      patient,pulse,relapsed,set
      p1,61.5,0,train
      p2,88.0,1,train
      p2,91.5,1,test
      p3,70.5,0,test
passing:
  spec: |
    version: 1
    data: data.csv
    entities:
      - keys: patient
    label: {column: relapsed}
    split: {column: set}
    columns:
      "*": {available_at: before}
  files:
    data.csv: |
      patient,pulse,relapsed,set
      p1,61.5,0,train
      p2,88.0,1,train
      p2,91.5,1,train
      p3,70.5,0,test
