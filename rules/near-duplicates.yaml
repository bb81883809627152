name: near-duplicates
summary: Beyond chance, held-out rows repeat training rows and their labels but for small changes.
severity: warning
evidence: [data]
judges: split
checklist: duplicates
hidden_by: [split-not-in-time-order, preprocessing-before-split, insufficient-gap, entity-overlap, cross-split-duplicates]
thresholds:
  margin:
    value: 10
    why: >-
      Similar pairs up to this many times the number expected by chance are ignored, since related columns often agree
      together.
  significance:
    value: 0.001
    why: >-
      The p-value that the count must reach even with the margin. It is divided among the jitters, fields and texts tried.
  least_rows:
    value: 5
    why: Most real tables hold a record or two that was entered twice, and so few do not move a score.
  least_overlap:
    value: 0.4
    why: The share of the shorter text or window that two rows must have in common, unless they are consecutive chunks.
meaning: |
  A held-out row has an earlier set's row's label, and its features but for rounding, jitter of up to a fifth of a
  column's spread, letter case, spacing, and at most one other field. Row ids and nearly constant columns are left out,
  and rows of one entity with `scoring: known` are exempt. Of a wide table, the 100 columns with the most distinct
  values are compared. Where each entity has several rows at a prediction point, as in a multi-horizon forecast, they
  are alike together, so the margin for jitter beyond rounding is multiplied by the pairs that two origins make.

  Coarse or related columns make rows alike by chance. To estimate how many, the rule counts the pairs that differ in
  one column more, and scales by that column's odds of agreeing. All rows are searched, by sorting them into blocks. A
  copy with a wide jitter or in a crowded block can be missed, so `rows` is a lower bound.

  Texts overlap where a held-out one lies inside an earlier one, or the reverse, or they share a long passage, whatever
  their labels. Content is measured by an n-gram model of the column, so boilerplate counts for nothing. The same goes
  for windows of a series, as lists or in numbered columns, unless the split is in time order or overlapping windows
  share their class only by chance. Rare shingles find the candidates, so the time grows with the text and not with the pairs.

  Exact copies are left to `cross-split-duplicates`. A reported finding of shared entities, a short gap or interpolated
  rows takes away only the pairs that it explains.
why: |
  A model recalls a row that it has all but seen, so every copy moves the held-out score towards the training score.
fix: |
  Find out how one record comes to be stored twice, and keep one version, or split by what the versions share. Augment
  only the training rows. Split documents and series before cutting them into passages or windows.
failing:
  spec: |
    version: 1
    data: data.parquet
    label: {column: sold}
    split: {column: part}
    columns:
      "*": {available_at: before}
  tables:
    data.parquet: |
      SELECT g1 AS area, g2 AS age, g3 AS distance, u1 < 0.3 AS sold, 'train' AS part FROM random WHERE n < 1500
      UNION ALL
      SELECT g1 + u2 / 1000 AS area, g2 AS age, g3 AS distance, u1 < 0.3 AS sold, 'test' AS part FROM random WHERE n >= 1400
passing:
  spec: |
    version: 1
    data: data.parquet
    label: {column: sold}
    split: {column: part}
    columns:
      "*": {available_at: before}
  tables:
    data.parquet: |
      SELECT g1 AS area, g2 AS age, g3 AS distance, u1 < 0.3 AS sold, 'train' AS part FROM random WHERE n < 1500
      UNION ALL
      SELECT g1 + u2 / 1000 AS area, g2 AS age, g3 AS distance, u1 < 0.3 AS sold, 'test' AS part FROM random WHERE n >= 1500
