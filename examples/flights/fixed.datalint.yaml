# Only the schedule is used, and the last quarter of the year is held out. Run fetch.py first.
version: 1
name: flights
owner: operations-ml
data: {path: flights.csv, timezone: America/New_York}
prediction_point: {column: scheduled_departure, offset: -2h}

label:
  column: late
  maturation: 2d

split:
  sets:
    train: {until: 2013-09-29}
    test: {from: 2013-10-01}

columns:
  "*": {available_at: before, owner: scheduling}
  dep_delay: {role: ignore}
  air_time: {role: ignore}
  shuffled_set: {role: ignore}
