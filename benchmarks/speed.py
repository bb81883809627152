"""Time datalint against its targets, as ratios of whole processes in one run: python -m benchmarks.speed"""

import argparse
import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks import peers

MILLION = 1_000_000
MEMORY_CAP = 1_200 * 2**20
TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "one spec": ("specs", {"count": 1, "columns": 10}),
    "200 specs": ("specs", {"count": 200, "columns": 10}),
    "wide spec": ("specs", {"count": 1, "columns": 2_000}),
    "one script": ("scripts", {"count": 1}),
    "500 scripts": ("scripts", {"count": 500}),
    "5k": ("panel", {"rows": 5_000, "columns": 30}),
    "5k scored": ("scored", {"rows": 5_000, "columns": 30}),
    "5k leaky": ("panel", {"rows": 5_000, "columns": 30, "leaky": True}),
    "5k claims": ("claims", {"rows": 5_000}),
    "1M claims": ("claims", {"rows": MILLION}),
    "1M census": ("census", {"rows": MILLION}),
    "1M sales": ("sales", {"stores": 1_000, "days": 1_000}),
    "documents": ("documents", {"rows": 20_000, "words": 1_500}),
    "10k orders": ("orders", {"events": 10_000}),
    "1M orders": ("orders", {"events": MILLION}),
    "1M": ("panel", {"rows": MILLION, "columns": 30}),
    "1M leaky": ("panel", {"rows": MILLION, "columns": 30, "leaky": True}),
    "1M csv": ("panel", {"rows": MILLION, "columns": 30, "format": "csv"}),
    "1M csv leaky": ("panel", {"rows": MILLION, "columns": 30, "format": "csv", "leaky": True}),
    "1M scored": ("scored", {"rows": MILLION, "columns": 30}),
    "1M exported": ("exported", {"rows": MILLION, "columns": 30}),
    "1M exported leaky": ("exported", {"rows": MILLION, "columns": 30, "leaky": True}),
    "10M": ("panel", {"rows": 10 * MILLION, "columns": 30}),
    "10M leaky": ("panel", {"rows": 10 * MILLION, "columns": 30, "leaky": True}),
    "10M csv": ("panel", {"rows": 10 * MILLION, "columns": 30, "format": "csv"}),
    "wide leaky": ("panel", {"rows": 100_000, "columns": 1_000, "leaky": True}),
    "wide": ("panel", {"rows": 100_000, "columns": 1_000}),
    "events": ("windows", {"events": 10 * MILLION}),
    "events leaky": ("windows", {"events": 10 * MILLION, "leaky": 1}),
    "events all leaky": ("windows", {"events": 10 * MILLION, "leaky": 10}),
}


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def datalint(arguments: str) -> list[str]:
    return [str(Path(sys.executable).with_name("datalint")), *arguments.split()]


READ = python(
    "import glob, polars as pl\n"
    "tables = [pl.read_parquet(f) for f in glob.glob('*.parquet')] + [pl.read_csv(f) for f in glob.glob('*.csv')]"
)
IMPORT = python("import yaml, pydantic\nclass Model(pydantic.BaseModel):\n    field: int")
LIBRARIES = python(f"import narwhals, numpy\n{IMPORT[-1]}\n{READ[-1]}")
FIT = python(
    "import polars as pl, polars.selectors as cs\n"
    "from sklearn.ensemble import HistGradientBoostingClassifier as Model\n"
    "table = pl.read_parquet('train.parquet', n_rows=100_000).with_columns(cs.string().rank('dense'))\n"
    "Model(random_state=0).fit(table.drop('y', 't0', 'customer').cast(pl.Float64).to_numpy(), table['y'])"
)
PARSE = python("import ast, pathlib\nfor path in pathlib.Path().glob('*.py'): ast.parse(path.read_bytes())")
API = python("import datalint; datalint.check('datalint.yaml')")
SCAN = python(
    "import datalint, polars as pl\n"
    "datalint.scan(pl.read_parquet('train.parquet'), pl.read_parquet('test.parquet'), label='y')"
)
FIX = python("import datalint; datalint.fix('datalint.yaml')")
PIPELINE = Path(__file__).resolve().with_name("replay.py")
REPLAY = [*datalint("replay datalint.yaml --function"), f"{PIPELINE}:snapshots"]
BUILD = python(
    f"import runpy, pandas as pd\nrunpy.run_path({str(PIPELINE)!r})['snapshots'](pd.read_parquet('orders.parquet'))"
)
NO_DATA, CHECK = datalint("check --no-data"), datalint("check")
SPLIT_RULES = datalint("check --select cross-split-duplicates,entity-overlap,split-not-in-time-order,insufficient-gap")
COMPARE = datalint("check --select rewritten-history,label-mismatch,selection-on-outcome --no-screens")
DIFF = datalint("diff 0.datalint.yaml 0.datalint.yaml")
SETS = "train.parquet test.parquet --label y"


class Work(NamedTuple):
    title: str
    table: str
    command: Sequence[str]
    target: float | None = None
    baseline: Sequence[str] = READ
    baseline_table: str | None = None
    status: int = 0
    """What the command must exit with, so that a run which fails early is never timed."""


WORK = [
    Work("`check --no-data`, one spec (baseline: importing PyYAML and pydantic)", "one spec", NO_DATA, 1.5, IMPORT),
    Work("`check --no-data`, 200 specs (baseline: one spec)", "200 specs", NO_DATA, 3, NO_DATA, "one spec"),
    Work("`check --no-data`, 2,000 columns (baseline: one spec)", "wide spec", NO_DATA, 3, NO_DATA, "one spec"),
    Work(
        "The hook, one of 200 specs changed (baseline: one spec)",
        "200 specs",
        [*NO_DATA, "--changed", "7.datalint.yaml"],
        None,
        NO_DATA,
        "one spec",
    ),
    Work("`code`, 500 scripts (baseline: `ast.parse`)", "500 scripts", datalint("code"), 4, PARSE),
    Work("`code`, one script (baseline: one spec)", "one script", datalint("code"), 1, NO_DATA, "one spec"),
    Work("`explain` (baseline: one spec)", "one spec", datalint("explain target-proxy"), None, NO_DATA),
    Work("`diff`, 2,000 columns (baseline: one spec)", "wide spec", DIFF, None, NO_DATA, "one spec"),
    Work("Duplicates, entities, time order and gap, 1M rows", "1M", SPLIT_RULES, 1.5),
    Work("The same, failing on shared entities", "1M", [*SPLIT_RULES, "new.yaml"], 1.5, status=1),
    Work("The same, with no heuristic for undeclared entities", "1M", [*SPLIT_RULES, "--no-screens"], 1.5),
    Work("Every declared rule (`--no-screens`), 1M rows", "1M", datalint("check --no-screens"), 2),
    Work("Every declared rule, 1M rows of CSV", "1M csv", datalint("check --no-screens"), 2),
    Work("No rule: importing the libraries, and reading 5,000 rows", "5k", LIBRARIES),
    Work("Every rule, 5,000 rows", "5k", CHECK, 2),
    Work("Every rule, 1M rows", "1M", CHECK, 2),
    Work("Every rule, 1M rows, leaky", "1M leaky", CHECK, 2, status=1),
    Work("Every rule, 1M rows of CSV", "1M csv", CHECK, 2),
    Work("Every rule, 1M rows of CSV, leaky", "1M csv leaky", CHECK, 2, status=1),
    Work("Every rule, 1M rows, from Python", "1M", API, 2),
    Work("Every rule, 5,000 claims", "5k claims", CHECK, 2),
    Work("Every rule, 1M claims", "1M claims", CHECK, 2),
    Work("Every rule, 1M rows of 10 coarse columns", "1M census", CHECK, 2),
    Work("Every rule, 1M daily sales with lags", "1M sales", CHECK, 2),
    Work("Every rule, 20,000 texts of 10 kB", "documents", CHECK, 2),
    Work("Every rule, 10M rows", "10M", CHECK, 1.5),
    Work("Every rule, 10M rows, leaky", "10M leaky", CHECK, 1.5, status=1),
    Work("Every rule, 10M rows of CSV", "10M csv", CHECK, 2),
    Work("Every rule, 100,000 rows by 1,000 columns", "wide", CHECK, 10),
    Work("Every rule, 100,000 rows by 1,000 columns, leaky", "wide leaky", CHECK, 10, status=1),
    Work("Ten window features over 10M events", "events", CHECK, 10),
    Work("Ten window features, one leaky", "events leaky", CHECK, 10, status=1),
    Work("Ten window features, all leaky", "events all leaky", CHECK, status=1),
    Work("Comparing 1M rows with an earlier export", "1M exported", COMPARE, 3),
    Work("Comparing them, one column overwritten", "1M exported leaky", COMPARE, 3, status=1),
    Work("`scan`, 5,000 rows", "5k", datalint(f"scan {SETS}")),
    Work("`scan`, 1M rows", "1M", datalint(f"scan {SETS}")),
    Work("`scan`, 5,000 rows, from Python", "5k", SCAN),
    Work("`scan`, 1M rows, from Python", "1M", SCAN),
    Work("`fix`, 5,000 leaky rows, from Python", "5k leaky", FIX),
    Work("`fix`, 1M leaky rows, from Python", "1M leaky", FIX),
    Work("`replay`, 10,000 events (baseline: one build)", "10k orders", REPLAY, None, BUILD),
    Work("`replay`, 1M events (baseline: one build)", "1M orders", REPLAY, None, BUILD),
    Work("`init`, 5,000 rows", "5k", datalint(f"init {SETS}")),
    Work("`init`, 1M rows", "1M", datalint(f"init {SETS}")),
    Work("`review`, 5,000 rows", "5k", datalint("review datalint.yaml --output page.html")),
    Work("`review`, 1M rows", "1M", datalint("review datalint.yaml --output page.html")),
    Work(
        "`probe`, 1M rows (baseline: one fit on 100,000)",
        "1M leaky",
        datalint("probe datalint.yaml"),
        15,
        FIT,
        status=1,
    ),
    Work("`probe`, 5,000 rows (baseline: one fit)", "5k", datalint("probe datalint.yaml"), None, FIT),
    Work("`errors`, 5,000 rows", "5k scored", datalint("errors datalint.yaml --predictions score --set test")),
    Work("`errors`, 1M rows", "1M scored", datalint("errors datalint.yaml --predictions score --set test"), 8),
]


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(
    command: Sequence[str], folder: Path, statuses: Sequence[int], setup: Callable[[], None] | None = None
) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        environment = os.environ | peers.ENVIRONMENT
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, env=environment, preexec_fn=setup)
        _, ended, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ended)
        output.seek(0)
        said = output.read()
    if process.returncode not in statuses or "Traceback" in said:
        sys.exit(f"{' '.join(command)} in {folder} ended with status {process.returncode}:\n{said[-3_000:]}")
    return Usage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), said)


def _write_table(name: str, folder: Path) -> None:
    from benchmarks import tables

    maker, options = TABLES[name]
    getattr(tables, maker)(folder, **options)
    (folder / "written").touch()


def table(name: str, cache: Path) -> Path:
    folder = cache / name.replace(" ", "-")
    if not (folder / "written").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # A child's peak memory starts from its parent's, so this process must never hold a table.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(_write_table, name, folder).result()
    return folder


def row(title: str, runs: Sequence[Usage], baselines: Sequence[Usage], target: float | None) -> str:
    """Medians decide. A short baseline more often falls into a quiet moment, so the fastest runs favour it."""
    seconds, baseline = (median(run.seconds for run in some) for some in (runs, baselines))
    ratio, fastest = seconds / baseline, min(runs).seconds / min(baselines).seconds
    verdict = "" if target is None else f"{target:g}{'' if ratio <= target else ', missed'}"
    memory = " / ".join(f"{max(run.megabytes for run in some):,.0f}" for some in (runs, baselines))
    return f"| {title} | {seconds:.2f} | {baseline:.2f} | {ratio:.1f} | {verdict} | {fastest:.1f} | {memory} |"


def timed(work: Work, cache: Path, repeats: int) -> str:
    """The work and its baseline take turns."""
    here, there = table(work.table, cache), table(work.baseline_table or work.table, cache)
    pairs = [(run(work.command, here, [work.status]), run(work.baseline, there, [0])) for _ in range(repeats)]
    runs, baselines = zip(*pairs, strict=True)
    return row(work.title, runs, baselines, work.target)


def peer_rows(cache: Path) -> Iterator[str]:
    folder = table("1M", cache)
    for name in peers.PEERS:
        command = peers.command_of(name, cache / "peers")
        baselines = [run(READ, folder, [0]) for _ in range(5)]
        yield row(
            f"{peers.PEERS[name][0][0].replace('==', ' ')}, 1M rows", [run(command, folder, [0, 1])], baselines, None
        )


def capped(cache: Path) -> str:
    """The leaky 10M rows under a cap that reading them whole does not fit in."""
    folder, command = table("10M leaky", cache), datalint("check --format json")
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    fits = subprocess.run(READ, cwd=folder, preexec_fn=cap, capture_output=True).returncode == 0
    free, bound = (json.loads(run(command, folder, [1], setup).output)["findings"] for setup in (None, cap))
    return (
        f"Under a cap of {MEMORY_CAP // 2**20:,} MB, reading the leaky 10M rows {'succeeds' if fits else 'fails'}, and "
        f"`check` gives {'the same' if free == bound else 'DIFFERENT'} {len(bound)} findings."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the rows whose title holds one of these, or `peers` or `cap`")
    parser.add_argument(
        "--cache", type=Path, default=Path(__file__).parent / ".cache", help="for tables and peers (9 GB)"
    )
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    cache = args.cache.resolve()
    # An installed copy is compiled; a checkout may not be.
    compileall.compile_dir(Path(__file__).parent.parent / "datalint", quiet=1)
    print("| Work | Seconds | Baseline | Ratio | Target | Ratio of the fastest | Peak MB / baseline's |")
    print("|---" + "|--:" * 6 + "|")
    for work in WORK:
        if not args.only or any(word in work.title for word in args.only):
            print(timed(work, cache, args.repeats), flush=True)
    if not args.only or "peers" in args.only:
        for line in peer_rows(cache):
            print(line, flush=True)
    if not args.only or "cap" in args.only:
        print(f"\n{capped(cache)}")


if __name__ == "__main__":
    main()
