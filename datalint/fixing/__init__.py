"""`fix`: the dataset that should have been, made by acting on the typed fixes that findings carry.

`rounds` checks and fixes until nothing is left to do. `rebuilding` fixes columns and `resplitting` rows, for `probe`
too, and `contamination` says which features must go with them. `layout` arranges the rows in tables, `respecifying`
gives them a spec, and the `result` is handed over as `frames` or written to a `folder`.
"""
