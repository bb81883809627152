"""Count caught leaks and false alarms: python -m benchmarks.accuracy"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.leaks import variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[104, 105, 106])
    parser.add_argument("--only", default="", help="variants whose name holds this")
    args = parser.parse_args()
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    faults: Counter[str] = Counter()
    for variant in (variant for variant in variants() if args.only in variant.name):
        tally = tallies[variant.rules[0]]
        tally["variants"] += 1
        for seed in args.seeds:
            with tempfile.TemporaryDirectory() as folder:
                hits, extra = variant.judge(Path(folder), seed, leaky=True)
                _, alarms = variant.judge(Path(folder), seed, leaky=False)
            outcomes = {"missed": not hits, "extra finding": bool(extra), "false alarm": bool(alarms)}
            tally.update(["pairs", *(name for name, happened in outcomes.items() if happened)])
            faults.update(f"{variant.name}: {name}" for name, happened in outcomes.items() if happened)
    print("| Rule | Variants | Caught | With an extra finding | False alarms |\n|---|--:|--:|--:|--:|")
    for rule, n in [*sorted(tallies.items()), ("All", sum(tallies.values(), Counter()))]:
        caught = f"{n['pairs'] - n['missed']} of {n['pairs']}"
        print(f"| {rule} | {n['variants']} | {caught} | {n['extra finding']} | {n['false alarm']} of {n['pairs']} |")
    print("", *(f"- {fault} on {times} of {len(args.seeds)} seeds" for fault, times in faults.items()), sep="\n")


if __name__ == "__main__":
    main()
