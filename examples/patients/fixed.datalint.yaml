# All visits of a patient are in one set.
version: 1
name: patients
owner: clinical-ml
data: patients.csv

entities:
  - keys: patient_id
    scoring: new

label: {column: diagnosed}
split: {column: set_by_patient}

columns:
  "*": {available_at: 0d}
  "set_by_*": {role: ignore}
