"""Replay: rerun the user's pipeline with what it may not see removed or replaced. What changes has leaked.

`sources` reads the spec's sources and `inputs` says when each cell became available. `pipelines` and `command` run the
user's code, in `builds`, of which the first is the `baseline`. `experiments` hide things at the `cutoffs`, `replacing`
draws other values, the `runner` builds each, and `outcomes` say what changed. `study` spends the builds: `in_time`,
across the split (`held_out`) and on `renaming` the entities. `findings` words the result, at the `code_lines` that make
the columns; `analysis` runs it all.
"""
