import argparse
import asyncio
import sys
from statistics import median
from tempfile import TemporaryDirectory

from tests.kills.killer import Killer
from tests.support.live import VENUES


def main():
    parser = argparse.ArgumentParser(description="Kill a live trading process, again and again.")
    parser.add_argument("--runs", type=int, default=200, help="kills, shared among the venues")
    parser.add_argument("--seed", type=int, default=0, help="for the market and the kills")
    arguments = parser.parse_args()
    failed = False
    for index, exchange in enumerate(VENUES):
        with TemporaryDirectory() as state_dir:
            killer = Killer(exchange, state_dir, f"{arguments.seed} {exchange}")
            asyncio.run(killer.run(len(range(index, arguments.runs, len(VENUES)))))
        print(
            f"{exchange} (simulated): {killer.moments.total()} kills, "
            f"{len(killer.venue.orders)} orders, {len(killer.venue.fills)} fills, "
            f"{len(killer.found)} violations; settled in {median(killer.recoveries) / 1000:g} s "
            f"at the median and {max(killer.recoveries) / 1000:g} s at worst"
        )
        for moment, count in sorted(killer.moments.items()):
            print(f"  {count:3} {moment}")
        for violation in killer.found:
            print(f"  VIOLATION {violation}")
        sys.stdout.flush()
        failed |= bool(killer.found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
