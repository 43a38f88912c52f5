"""python -m tests.simulation --seed N --runs K"""

import argparse
import sys
from collections import Counter

from daemon.engine.events import Priced, Tick
from tests.simulation.runner import simulate


def trace(seconds, event, out):
    if out is None or out.records or out.requests or not isinstance(event, Tick | Priced):
        print(f"{seconds:8.2f} {event}")
        for line in [*out.notices, *out.requests] if out else ():
            print(f"{'':8} -> {line}")


def main():
    parser = argparse.ArgumentParser(description="The engine against a misbehaving venue.")
    parser.add_argument("--seed", type=int, default=0, help="the first run's seed")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--trace", action="store_true", help="print every event")
    options = parser.parse_args()
    failed, total = 0, Counter()
    seeds = range(options.seed, options.seed + options.runs)
    for seed, violation, happened in simulate(seeds, trace if options.trace else None):
        total += happened
        if violation:
            failed += 1
            print(f"--seed {seed} --runs 1: {violation}", flush=True)
        elif (seed - options.seed + 1) % 500 == 0:
            print(f"{seed - options.seed + 1} runs so far", file=sys.stderr, flush=True)
    print(", ".join(f"{kind} {count}" for kind, count in sorted(total.items())))
    print(f"{options.runs} runs, {failed} with a violation")
    return 1 if failed else 0


sys.exit(main())
