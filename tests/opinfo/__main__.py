"""`python -m tests.opinfo [PATTERN ...]` runs the checks, and prints the failures and the share that pass."""

import argparse
import traceback
from contextlib import nullcontext

from ..compiling import always_compiled
from ..tiling import tiny_tiles
from .checks import CHECKS, HEADLINE
from .database import matching
from .exceptions import excused

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("patterns", nargs="*", default=[".*"], help="regular expressions for whole OpInfo names")
parser.add_argument("--checks", default=",".join(CHECKS), help="the checks to run, separated by commas")
parser.add_argument("--traceback", action="store_true", help="show where each failure was raised")
parser.add_argument("--compiled", action="store_true", help="use compiled kernels at every size")
parser.add_argument("--most", type=int, help="the most samples for each check")
parser.add_argument("--tiled", action="store_true", help="take the paths of large tensors")
options = parser.parse_args()

chosen = matching(options.patterns)
failed = {name: set() for name in chosen}
compared = differing = 0
for name, op in chosen.items():
    for check in options.checks.split(","):
        with tiny_tiles() if options.tiled else always_compiled() if options.compiled else nullcontext():
            failures, known = CHECKS[check].failures(op, options.most), excused(name, check)
        if check in HEADLINE:
            compared += sum(1 for _ in CHECKS[check].samples(op, options.most))
            differing += len(failures)
        for position, error in failures.items():
            failed[name].add(check)
            fact = f"known: {known[position]}" if position in known else " ".join(str(error).split())[:600]
            print(f"{name} [{check} {position}] {fact}")
            if options.traceback:
                traceback.print_exception(error.__cause__, limit=-4)

passed = sum(checks.isdisjoint(HEADLINE) for checks in failed.values())
flawless = sum(not checks for checks in failed.values())
print(f"{passed} of {len(chosen)} pass the headline checks, and {flawless} pass every check")
print(f"{compared - differing:,} of the headline checks' {compared:,} samples agree")
