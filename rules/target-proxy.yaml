name: target-proxy
summary: A feature gives the label away.
severity: warning
evidence: [data]
checklist: features
thresholds:
  most_roughness:
    value: 0.03
    why: >-
      How much one column may jump between rows sorted by the other, relative to a random order. An exact function gives
      0, one slip in 200 rows gives this, and an honest correlation of 0.996 gives 0.09.
  most_unexplained:
    value: 0.0005
    why: The share of the label's variance that a formula may leave. Rounding leaves less, and honest pairs ten times more.
  least_formula_share:
    value: 0.9
    why: The share of all labelled rows on which a formula must hold. Real records have slips and special cases.
  least_odds_ratio:
    value: 100
    why: >-
      How much a region (a null, level, word or range of a feature) must raise the odds of one class, with half an
      exception added. Strong honest signs reach 10 to 50. With even classes it takes 50 rows without exception.
  least_purity:
    value: 0.85
    why: The share of a region's rows that must be of its class. Real records have exceptions.
  least_reach:
    value: 0.03
    why: The share of its class that a region must hold. A smaller one moves no score, and large tables have many.
  least_region_rows:
    value: 15
    why: Fewer rows may be one incident.
  least_cut_off:
    value: 0.4
    why: >-
      For a numeric label, the share of its distribution that a region must avoid. An honest category often avoids one
      tail.
  least_cut_off_purity:
    value: 0.98
    why: The share of that region's rows that must avoid it. More exceptions make a slope.
  least_containing:
    value: 0.15
    why: The share of a text's or list's cells that must hold their own row's label. Honest text names its topic at times.
  most_variance_within_entities:
    value: 0.25
    why: Where less of the label's variance lies within entities, the label belongs to them, and each counts once.
  significance:
    value: 0.0001
    why: >-
      Each shape's probability of a false alarm. Comparisons, lookups and contents are confirmed on rows that did not pick
      them. The others use all rows, and divide it among every possible region, formula or column (Bonferroni).
  strong_correlation:
    value: 0.9
    why: Above this, a feature that fits no shape is listed as `info`. Honest features reach 0.99.
  least_rows:
    value: 30
    why: Fewer labelled rows cannot show a shape.
meaning: |
  Strength does not tell target leakage from a good feature; shape does:

  - The label under another name: the same values on every labelled row, or one value for each class. This is an error.
  - A function: the label rescaled, a threshold or bands, or a lookup learned on train that holds on held-out rows.
  - Arithmetic: the label is a sum, product or ratio of features, or a threshold on that of two.
  - A region that holds one class only, even for part of that class: a null, a level, a point mass such as -999, any
    value off the usual one, a negative value, a word, a format, a sharply bounded range, or two columns that agree. A
    numeric label has two classes if it has a point mass; it also counts where a null or an unusual value stops abruptly
    at some level of the label.
  - The answer inside a cell: a text or list holds its own row's label far more often than another row's, and than its
    own items recur; or it holds the row's key in one class only. Answer options and passages to quote from need a
    waiver.

  `rows` counts the rows that show it. A correlation above 0.9 alone is `info`. So is an easy task, which is said once:
  five or more measurements each set a class apart, both terms of an inexact comparison nearly do, or features that show no
  shape predict a pure level or range as well. A lone exact threshold, a code, and a null without exception are never excused. A lag, which fits the previous
  label as well as its own, is fine. Other rules judge what the spec makes from the label. Repeated rows count once, and so does an entity that the label belongs to. A column that is `known_in_advance`,
  such as a day of closure, can draw only the error.
why: |
  Such shapes come from a process that already knew the outcome: a field filled in when the case was closed, or a total
  from which the label was worked out. The model reads the answer, in every split alike.
fix: |
  Ask the column's owner when it is last written. If that is after the prediction, declare it, and drop the column with
  `role: ignore`. If it really is known in time, waive the finding with that reason.
failing:
  spec: &spec |
    version: 1
    data: data.parquet
    label: {column: churned}
    columns:
      "*": {available_at: before}
  tables:
    data.parquet: >-
      SELECT g1 AS usage, u1 < 0.2 AS churned, CASE WHEN u1 < 0.2 AND u2 < 0.4 THEN 80 * u3 ELSE 0 END AS refund
      FROM random
passing:
  spec: *spec
  tables:
    data.parquet: >-
      SELECT g1 AS usage, u1 < 0.2 AS churned, CASE WHEN u2 < 0.4 AND (u1 < 0.2 OR u4 < 0.25) THEN 80 * u3 ELSE 0 END AS refund
      FROM random
