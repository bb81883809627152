"""Point-in-time correctness: what a value should have been at t0, and how the stored one compares.

A kind of feature is one module: `timestamped`, `formulas`, `exports` and `aggregates`, whose `functions` read the
events of `sources` that pass `filters` within `intervals`. `tolerance` allows for rounding and imputation.
`comparison` holds a stored aggregate to its recomputation. The `explanation` of a difference runs `trials` of candidate
windows, `hindsight` finds look-ahead that no window explains, and `examples` cite the rows. The results are facts; the
rules judge and word them.
"""
