# Ten houses. Three have no room count, and got the mean of all rows, 3.43, before the split.
version: 1
name: housing
data: leaky.csv
label: {column: price}
split: {column: set}

columns:
  "*": {available_at: before}

preprocessing:
  - {step: impute, columns: [rooms], fitted_on: all}
