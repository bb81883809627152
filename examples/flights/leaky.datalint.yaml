# Will this flight arrive late? Asked two hours before it is due to leave. Run fetch.py first.
version: 1
name: flights
owner: operations-ml
data: {path: flights.csv, timezone: America/New_York}
prediction_point: {column: scheduled_departure, offset: -2h}

label:
  column: late
  maturation: 2d  # the longest delay and the longest flight together

split:
  column: shuffled_set

columns:
  "*": {available_at: before, owner: scheduling}
  dep_delay: {available_at: {column: scheduled_departure}, owner: airport-ops, description: Known at departure at the earliest.}
  air_time: {available_at: after, owner: airport-ops, description: Known on landing.}
