"""Gives a process that `mpiexec` started the variables that scripts written for `torchrun` read."""

import os
from typing import NamedTuple


class Launch(NamedTuple):
    rank: str
    size: str
    local_rank: str
    local_size: str


def mpi_launch() -> Launch | None:
    """This process's place, as Open MPI or a launcher that speaks PMI, such as MPICH's or Slurm, gives it."""
    known = os.environ
    if "OMPI_COMM_WORLD_SIZE" in known:
        return Launch(
            *(known[f"OMPI_COMM_WORLD_{each}"] for each in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"))
        )
    if "PMI_RANK" not in known or "PMI_SIZE" not in known:
        return None
    rank, size = known["PMI_RANK"], known["PMI_SIZE"]
    if "MPI_LOCALRANKID" not in known and "SLURM_LOCALID" in known:
        return Launch(rank, size, known["SLURM_LOCALID"], known.get("SLURM_NTASKS_PER_NODE", ""))
    return Launch(rank, size, known.get("MPI_LOCALRANKID", rank), known.get("MPI_LOCALNRANKS", size))


def _export(launch: Launch) -> None:
    variables = dict(zip(("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"), launch))
    if launch.size == launch.local_size:
        # MPI has no use for these, but scripts print them.
        variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500"}
    for name, value in variables.items():
        if value:
            os.environ.setdefault(name, value)


# On import, because scripts read these before they touch `distributed`.
if _launch := mpi_launch():
    _export(_launch)
