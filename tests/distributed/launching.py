"""Starts jobs whose ranks talk only through this machine's shared memory and loopback."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.optional import require
from tests.typing.running import environment

require("mpi4py", "to start several ranks; install the distributed extra")

ROOT = Path(__file__).parents[2]


def python(*arguments, ranks=None, **variables):
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    launcher = [mpiexec, "-launcher", "fork", "-localhost", "127.0.0.1", "-n", str(ranks)] if ranks else []
    settings = environment() | {"UCX_TLS": "self,sm"} | variables
    command = [*launcher, sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True, timeout=60)


def run_checks(module):
    """On each rank: runs the module's `check_*` functions, and prints the names of those that pass."""
    import typedtensor.distributed as dist

    dist.init_process_group("gloo")
    for name, check in list(vars(module).items()):
        if name.startswith("check_"):
            check(dist.get_rank())
            dist.barrier()
            if not dist.get_rank():
                print(name, flush=True)
    dist.destroy_process_group()
