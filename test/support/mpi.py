"""Starting ranks with Open MPI, on this machine alone and however few cores it has."""

import os

MPIRUN = [
    *["mpirun", "--oversubscribe", "--bind-to", "none"],
    *["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"],
    *["--mca", "mpi_yield_when_idle", "1"],
    # mpirun's own messages, and its second of grace before it ends a failed job.
    *["--quiet", "--mca", "odls_base_sigkill_timeout", "0"],
    *["--allow-run-as-root"] * (os.geteuid() == 0),
]


def on_ranks(ranks, *command):
    """The command that runs this one on so many ranks."""
    return [*MPIRUN, "-n", ranks, *command]


def one_rank_each(*commands):
    """The command that runs each of these as one rank of a job."""
    return MPIRUN + [word for command in commands for word in (":", "-n", 1, *command)][1:]


def said_by_ranks(stderr):
    """Without libevent's warning, which mpirun sometimes prints as it tears a failed job down."""
    return "".join(line for line in stderr.splitlines(True) if not line.startswith("[warn] Epoll "))
