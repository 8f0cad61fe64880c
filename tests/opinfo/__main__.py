"""`python -m tests.opinfo [PATTERN ...]` runs the checks, and prints the failures and the share that pass."""

import argparse
import traceback

from ..inventory import INVENTORY, required_rows
from .checks import CHECKS, HEADLINE, Mismatch
from .database import matching
from .exceptions import reason

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("patterns", nargs="*", default=[".*"], help="regular expressions for whole OpInfo names")
parser.add_argument("--checks", default=",".join(CHECKS), help="the checks to run, separated by commas")
parser.add_argument("--traceback", action="store_true", help="show where each failure was raised")
options = parser.parse_args()

chosen = matching(options.patterns)
failures = {name: set() for name in chosen}
for name, op in chosen.items():
    for check in options.checks.split(","):
        try:
            CHECKS[check](op)
        except Mismatch as error:
            failures[name].add(check)
            known = reason(name, check)
            print(f"{name} [{check}]", f"known: {known}" if known else " ".join(str(error).split())[:600])
            if options.traceback:
                traceback.print_exception(error.__cause__, limit=-4)
            if str(error).endswith("is missing"):
                break

passed = sum(failed.isdisjoint(HEADLINE) for failed in failures.values())
flawless = sum(not failed for failed in failures.values())
print(f"{passed} of {len(chosen)} pass the headline checks, and {flawless} pass every check")
if INVENTORY.exists():
    names = {name for row in required_rows() for name in (row["name"], row["public"].removeprefix("Tensor."))}
    listed = [failures[name].isdisjoint(HEADLINE) for name, op in chosen.items() if op.name in names]
    print(f"{sum(listed)} of the {len(listed)} that the inventory lists pass the headline checks")
