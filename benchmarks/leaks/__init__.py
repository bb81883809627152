"""Planted leaks, each with an honest twin. Every module here adds the variants of one kind with `@plants`."""

import pkgutil
import zlib
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import yaml

import datalint
from datalint.findings import Finding


class Planted(NamedTuple):
    """A dataset. The leaky twin's finding must name some of `columns` and no others, where any are given."""

    table: pl.DataFrame
    spec: Mapping[str, Any]
    """Without `data`, which is added."""
    columns: tuple[str, ...] = ()
    files: Mapping[str, pl.DataFrame] = {}
    """Further Parquet files beside the spec, by name."""


Maker = Callable[[np.random.Generator, bool], Planted]


class Variant(NamedTuple):
    name: str
    rules: tuple[str, ...]
    make: Maker

    def write(self, folder: Path, seed: int, *, leaky: bool) -> Planted:
        planted = self.make(np.random.default_rng([seed, zlib.crc32(self.name.encode())]), leaky)
        for name, table in {"data.parquet": planted.table, **planted.files}.items():
            table.write_parquet(folder / name)
        (folder / "datalint.yaml").write_text(yaml.safe_dump({"data": "data.parquet", **planted.spec}, sort_keys=False))
        return planted

    def judge(self, folder: Path, seed: int, *, leaky: bool) -> tuple[list[Finding], list[Finding]]:
        """The errors and warnings that report the planted leak, and all others."""
        planted = self.write(folder, seed, leaky=leaky)
        report = datalint.check(folder / "datalint.yaml")
        found = report.errors + report.warnings
        named = [f for f in found if not planted.columns or set() < set(f.columns) <= set(planted.columns)]
        hits = [finding for finding in named if leaky and finding.rule in self.rules]
        return hits, [finding for finding in found if finding not in hits]


_VARIANTS: list[Variant] = []


def plants(*rules: str, name: str | None = None) -> Callable[[Maker], Maker]:
    """Register `make(rng, leaky)`. Its leaky twin must draw one of `rules`, and its honest twin nothing."""

    def register(make: Maker) -> Maker:
        _VARIANTS.append(Variant(name or make.__name__, rules, make))
        return make

    return register


def variants() -> list[Variant]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return sorted(_VARIANTS, key=lambda variant: variant.name)
