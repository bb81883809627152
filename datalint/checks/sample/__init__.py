"""The two views of the sample that screens share, and the counts that confirm them on all rows.

`numeric` has every sampled row, weighted, for recomputing statistics. `labelled` has the labelled ones, shuffled and
ranked, for comparing features with the label.
"""
