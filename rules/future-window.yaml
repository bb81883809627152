name: future-window
summary: A column needs events or rows that are not available at the prediction point.
severity: error
evidence: [spec, data, code, replay]
checklist: windows
finds_lateness: true
thresholds:
  least_share:
    value: 0.9
    why: >-
      The share of rows on which a formula of later values must reproduce the column, both overall and where earlier
      values do not. A computed column matches on nearly all, while an honest forecast of a coarse value can match on
      many.
  fine_share:
    value: 0.5
    why: >-
      The same share for a column with many digits, which nothing matches by chance. It is lower because dropped rows
      spoil some windows.
  precision:
    value: 0.03
    why: >-
      A value also matches within this share of the error that earlier values leave. That allows for a source that was
      rounded later; an honest forecast would have to remove 99.8% of the variance.
  chance:
    value: 0.001
    why: >-
      The probability of a false alarm, divided among all formulas and pairs of columns (Bonferroni).
meaning: |
  A window is available at its `to`, plus the time that its events take: the source's delay, the availability of the
  `of` column, or the label's maturation. It is an error if that is after the prediction point, or if a source is
  aggregated with no window. `as_of: true` excuses the delays, never a positive `to`.

  With data, the rows decide. Such a window is in time if it has a `function` and the available events give every stored
  value, as they do for daily totals with `delay: 1d`; that is noted as `info`. It is an error where an event that was not
  available changes a value. Where the rows cannot tell, the declaration stands: without the source's data or a
  `function`, where a value cannot be reproduced, or where it needs an event dated only to the prediction's own day.

  It is a warning where the window includes the very instant of the prediction and nothing says that `of` is available
  then.

  A window with an `anchor` is judged row by row. It is an error where a row has a value although its window is not complete
  by the prediction, unless recomputation shows that the available events give every value.

  An aggregate that is declared in time is recomputed too, from the events that were available at each prediction. It is an
  error where the stored values need others: a window that was widened or shifted, a closed right end, a join on dates,
  events that were loaded later, or the current rows of a source with `valid_to`. Columns with the same mistake share a
  finding, and `rows` counts the rows of the one that needs such events most often. An `as_of` window is listed as skipped unless
  this verified it, which it cannot where a value needs an event whose arrival timestamp is null.

  Whatever the spec says, it is a warning where another column's later rows determine a column, and its present and
  earlier rows do not. An honest forecast only correlates, and passes. The other column must be in the
  table, with any role. A formula is fitted on half of a sample and confirmed on the other half.

  The formula may be any function of one later value or of a window's statistic, a ratio, product or weighted sum of
  two columns' later values, a linear filter, a quantile or a trimmed mean. The window may have any width in rows or time, or be a calendar period or the whole history. Labels
  that had not matured count as later rows. A column counts as scaled if its minimum, maximum, mean or total is the same
  for every entity or period, unless its other values recur too. `rows` counts the rows that can be affected.

  Without entities, the table is one series, or a key that parts the rows of each moment makes several. The search also
  runs with one row for each moment, so dropped and repeated rows hide nothing. Verified and `known_in_advance` columns, counters and calendars are not blamed, nor is a column
  that a third one's past explains. Between a column and its exact shift, missing values at a history's ends or holes
  tell the original, or else lost detail does. Otherwise the pair is skipped.
why: |
  The warehouse has every event by the time the training set is built. Production has only those that have arrived, so
  the same query gives other values there. That is look-ahead bias, and its absence is point-in-time correctness.
fix: |
  End the window earlier by the delay, or join on each event's arrival time and declare `as_of: true`. Replace
  a lead with a lag, a centred window with a trailing one, and a total with a running total.
failing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    sources:
      payments: {time: paid_at, delay: 2h}
    columns:
      spend_7d:
        aggregate: {function: sum, of: amount, source: payments, by: customer_id}
        window: {from: -7d, to: 0d}
passing:
  spec: |
    version: 1
    label: {column: churned, maturation: 30d}
    sources:
      payments: {time: paid_at, delay: 2h}
    columns:
      spend_7d:
        aggregate: {function: sum, of: amount, source: payments, by: customer_id}
        window: {from: -7d, to: -2h}
code:
  meaning: |
    `datalint code` warns where a negative shift, a centred window, a backward fill or a forward as-of join reaches the
    features. One that only makes the label is no leak.
  failing: |
    days = pd.read_csv("days.csv")
    days["tomorrow"] = days["sold"].shift(-1)
    days["week"] = days["sold"].rolling(7, center=True).mean()
    days = days.dropna()
    print(cross_val_score(Ridge(), days[["week"]], days["tomorrow"], cv=TimeSeriesSplit()))
  passing: |
    days = pd.read_csv("days.csv")
    days["tomorrow"] = days["sold"].shift(-1)
    days["week"] = days["sold"].rolling(7).mean()
    days = days.dropna()
    print(cross_val_score(Ridge(), days[["week"]], days["tomorrow"], cv=TimeSeriesSplit()))
