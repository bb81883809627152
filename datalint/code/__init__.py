"""`datalint code`: an abstract interpreter over `ast` that finds leaks in scripts and notebooks, and runs none of them.

`sources` reads a file as cells. `interpreter` and `expressions` walk them over the `values` of the abstract domain,
whose `rows` say which rows a value holds. `library` looks each call up in a table, whose actions are in `frames`,
`statistics`, `splits`, `python`, `estimators` and `choices`. `leaks` judges the evaluations that were recorded, and
`messages` words the findings.
"""
