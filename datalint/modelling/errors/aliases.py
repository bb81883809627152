"""Levels that are an entity's key under another name, such as a customer's name beside the customer's id."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from datalint.modelling.errors.cases import Cases
from datalint.modelling.errors.facets import FIRST, Facet
from datalint.modelling.errors.glimpses import evenly

WITHHELD = "(withheld)"
MOST_ALIASES = 3
"""A name may be changed or respelled. An entity with more levels than this is described by them, not named."""


def with_aliases_withheld(cases: Cases, facets: Sequence[Facet]) -> list[Facet]:
    """Such levels are still scored and listed, but not named, however many rows share them."""
    keys = [cases.column(name) for name in cases.keys if not cases.data.show_values]

    def withheld(facet: Facet) -> Facet:
        column = cases.column(facet.column)
        if facet.kind != "level" or column.dtype == pl.Boolean or not facet.values:
            return facet
        aliases = {code for key in keys for code in _aliases(facet, column, key)}
        values = [WITHHELD if code in aliases else value for code, value in enumerate(facet.values, FIRST)]
        return replace(facet, values=values)

    return list(map(withheld, facets))


def _aliases(facet: Facet, column: pl.Series, key: pl.Series) -> list[int]:
    """The codes of the levels that occur with one value of the key only, where that value has few others."""
    rows = pl.DataFrame({"code": facet.codes, "level": column, "key": key})
    # A glimpse shows most levels with two keys, which spares a pass over all rows.
    shared = _owners(rows[evenly(rows.height)]).filter(pl.col("owners") > 1)["code"]
    suspects = np.setdiff1d(np.arange(FIRST, facet.size), shared.to_numpy()).tolist()
    if not suspects:
        return []
    sole = _owners(rows.filter(pl.col("code").is_in(suspects))).filter(owners=1)
    if not sole.height:
        return []
    levels = rows.join(sole, on="key", how="semi").drop_nulls().group_by("key").agg(pl.col("level").n_unique())
    # Where the set holds a single entity, every level is its own, and only a constant one is its name.
    few = levels.filter(pl.col("level") <= min(MOST_ALIASES, key.drop_nulls().n_unique()))
    return sole.join(few, on="key", how="semi")["code"].to_list()


def _owners(rows: pl.DataFrame) -> pl.DataFrame:
    """For each code, how many values of the key it occurs with, and one of them."""
    return rows.drop_nulls().group_by("code").agg(pl.col("key").first(), owners=pl.col("key").n_unique())
