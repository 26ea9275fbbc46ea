"""Starting ranks with Open MPI, on this machine alone and however few cores it has."""

import os
import re
import shlex

from support.programs import run

MPIRUN = [
    *["mpirun", "--oversubscribe", "--bind-to", "none"],
    *["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"],
    # Without its second of grace before it ends a failed job.
    *["--mca", "odls_base_sigkill_timeout", "0"],
    *["--allow-run-as-root"] * (os.geteuid() == 0),
]
# Open MPI 5 refuses this option.
if " 4." in run("mpirun", "--version").stdout:
    MPIRUN += ["--mca", "oob_tcp_if_include", "lo"]


def on_ranks(ranks, *command):
    """The command that runs this one on so many ranks."""
    return [*MPIRUN, "-n", ranks, *command]


def one_rank_each(*commands):
    """The command that runs each of these as one rank. mpirun 5.0.7 crashes on its own `:`."""
    cases = [f"{n}) exec {shlex.join(map(str, words))};;" for n, words in enumerate(commands)]
    return on_ranks(len(cases), "sh", "-c", f"case $OMPI_COMM_WORLD_RANK in {' '.join(cases)} esac")


def said_by_ranks(stderr):
    """Without mpirun's framed notices, and the warnings that may come as it ends a failed job."""
    stderr = re.sub(r"(?ms)^-{70,}\n.*?^-{70,}\n", "", stderr)
    return re.sub(r"(?m)^(\[warn] Epoll |\[\S+] (PMIX ERROR|\S+ ORTE_ERROR_LOG): ).*\n", "", stderr)
