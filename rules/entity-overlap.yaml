name: entity-overlap
summary: An entity that is scored as new is in more than one set of the split.
severity: error
evidence: [spec, data]
judges: split
checklist: entities
thresholds:
  most_unexplained:
    value: 0.25
    why: >-
      The share of the label's variance that may lie within the values of an undeclared key. An honest category shifts
      the label without fixing it, and leaves more.
  most_unexplained_with_attributes:
    value: 0.45
    why: The same where other features are constant within the key too, which is a second sign of an entity.
  least_reach:
    value: 0.3
    why: The share of held-out rows whose undeclared key must occur in training. A few repeats are near-duplicates.
  least_rows:
    value: 30
    why: Fewer held-out rows say little about an undeclared key.
  significance:
    value: 0.001
    why: The probability of a false alarm about keys or relatives. It is divided among the candidates that are tested.
meaning: |
  An entity with `scoring: new`, the default, has rows in a held-out set and in an earlier one. `rows` counts the
  held-out rows. A key with a null part is no entity.

  It is a warning that asks where the split is in time order and `scoring` is unstated, and where a planned split is
  linted without the data that would show whether entities repeat.

  It is also a warning where a feature behaves like a key that nobody declared: it has 20 values or more, many held-out
  rows share them with training rows, and looking the value up predicts the label, where a neighbouring value does not.

  It also warns where held-out rows have relatives in an earlier set: ids with one stem (`scan12_a`, `scan12_b`), or a pair
  stored in both directions. Ignored columns count too. A relative must nearly fix the label, or else tell some of it
  and have similar features or name a file. A stem that only spells a class, a date or a feature is no family.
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
