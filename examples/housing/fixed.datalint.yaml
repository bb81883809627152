# The gaps hold the mean of the training rows, 3.5.
version: 1
name: housing
data: fixed.csv
label: {column: price}
split: {column: set}

columns:
  "*": {available_at: before}

preprocessing:
  - {step: impute, columns: [rooms], fitted_on: train}
