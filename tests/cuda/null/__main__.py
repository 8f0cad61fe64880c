"""`python -m tests.cuda.null [WORKLOAD ...]` says which functions launch kernels and wait for the GPU."""

import argparse
from collections import Counter

import typedtensor as tt

from .driver import install
from .workloads import WORKLOADS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; by default all")
names = parser.parse_args().names or WORKLOADS
install()
for name in names:
    with tt.device("cuda"):
        counts = WORKLOADS[name]()
    print(f"{name}: {len(counts.launches)} launches, {len(counts.waits)} waits. {WORKLOADS[name].__doc__}")
    for (caller, what), count in Counter((r.caller, r.what) for r in counts.launches).most_common(25):
        print(f"{count:8} {what} in {caller}")
    for request in counts.waits:
        print(f"{'wait':>8} in {request.caller}")
