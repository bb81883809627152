# The model is for new patients, but visits were split at random, so most patients are on both sides.
version: 1
name: patients
owner: clinical-ml
data: patients.csv

entities:
  - keys: patient_id
    scoring: new

label: {column: diagnosed}
split: {column: set_by_visit}

columns:
  "*": {available_at: 0d}
  "set_by_*": {role: ignore}
