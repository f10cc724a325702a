"""Starting ranks on this machine, with the launcher that belongs to the MPI library in use.

Launchers disagree on what a signal means, and Open MPI's kills the ranks within a second. So this process
stays between the user and the launcher, and turns a signal into a file that the ranks look for.
"""

import ctypes
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mpt.errors import RunError
from mpt.parallel.environment import END_FILE_VARIABLE, STOP_FILE_VARIABLE
from mpt.parallel.library import Library, find_library
from mpt.parallel.relay import Relay
from mpt.parallel.signals import hold_stop_signal, on_stop_signals

# Stay on this machine even inside an allocation, take any number of ranks, and pin none: two jobs would share cores.
_HYDRA = {"HYDRA_LAUNCHER": "fork", "HYDRA_RMK": "user"}
_INTEL = {"I_MPI_HYDRA_BOOTSTRAP": "fork", "I_MPI_PIN": "0"}
_INTEL_OPTIONS = ("-hosts", "localhost")
_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    **dict.fromkeys(("OMPI_MCA_ras", "PRTE_MCA_ras"), "^slurm,tm,pbs,lsf,gridengine"),
}
_OPEN_MPI_OPTIONS = ("--oversubscribe", "--bind-to", "none")
# What an enclosing srun, or a cluster's module, has set for launches through Slurm.
_SLURMS = re.compile(r"PMI_|PMIX_(?!MCA_)|I_MPI_PMI|I_MPI_HYDRA_BOOTSTRAP|HYDRA_LAUNCHER_EXTRA_ARGS")
_PR_SET_PDEATHSIG = 1


def find_launcher(library: Library) -> Path:
    """The first mpiexec of the library's family: from its own installation, or else on the PATH."""
    homes = [
        (parent / "bin").resolve() for path in (library.path, library.path.resolve()) for parent in path.parents[:3]
    ]
    names = ("mpiexec.openmpi",) if library.open_mpi else ("mpiexec.mpich", "mpiexec.hydra")
    for folder in (*homes, *map(Path, os.get_exec_path())):
        for name in ("mpiexec", *names):
            found = shutil.which(name, path=folder)
            if found and _is_open_mpi(found) == library.open_mpi:
                return Path(found)
    raise RunError(
        f"found no mpiexec for {library.name} ({library.path}); put that library's bin folder on the PATH, "
        "or start mpt with srun"
    )


def _is_open_mpi(launcher: str) -> bool | None:
    """None if the launcher does not run."""
    with suppress(OSError, subprocess.SubprocessError):
        text = subprocess.run([launcher, "--version"], capture_output=True, timeout=20, check=True).stdout
        return b"Open MPI" in text or b"OpenRTE" in text
    return None


def _offline() -> bool:
    entries = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    return all(entry.address.startswith("127.") for entry in entries if entry.family == socket.AF_INET)


def _settings(library: Library) -> tuple[tuple[str, ...], dict[str, str]]:
    """The launcher's options, and the variables that it gets unless the user has set them."""
    if library.open_mpi:
        loopback = {"OMPI_MCA_oob_tcp_if_include": "127.0.0.0/8"}  # or it would find no network
        return _OPEN_MPI_OPTIONS, _OPEN_MPI | (loopback if _offline() else {})
    return (_INTEL_OPTIONS, _INTEL) if library.name.startswith("Intel") else ((), _HYDRA)


@contextmanager
def ranks_of(
    count: int, module: str, *arguments: str, stderr: int | None = None, **variables: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a module on `count` ranks, none of which outlives the block or this process."""
    # The ranks import from the current folder only if this process does.
    python = [sys.executable] if str(Path.cwd()) in sys.path else [sys.executable, "-P"]
    library, parent = find_library(), os.getpid()
    options, defaults = _settings(library)
    inherited = {name: value for name, value in os.environ.items() if not _SLURMS.match(name)}

    def prepare() -> None:
        hold_stop_signal()  # Slurm sends it to every process of a step, and the launcher's would die of it
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)

    with subprocess.Popen(
        [find_launcher(library), *options, "-n", str(count), *python, "-m", module, *arguments],
        env=defaults | inherited | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        start_new_session=True,  # out of reach of the terminal's Ctrl-C
        preexec_fn=prepare,
    ) as launcher:
        try:
            yield launcher
        finally:
            launcher.kill()


def launch(count: int, arguments: Sequence[str]) -> int:
    """Run an mpt command on `count` ranks, and return its exit status."""
    stop = Path(tempfile.gettempdir(), f"mpt-stop-{secrets.token_hex(8)}")
    end = stop.with_suffix(".end")
    variables = {STOP_FILE_VARIABLE: str(stop), END_FILE_VARIABLE: str(end)}
    try:
        with (
            on_stop_signals(lambda _: stop.touch()),
            ranks_of(count, "mpt", *arguments, stderr=subprocess.PIPE, **variables) as launcher,
        ):
            relay = Relay()
            relay.copy(launcher)
            status = launcher.wait()
        ended = end.exists()
    finally:
        stop.unlink(missing_ok=True)
        end.unlink(missing_ok=True)
    # MPICH's launcher reports success if a library in a user's model calls C's exit(0).
    if relay.rank_died or status not in (0, 1, 2) or not (status or ended):
        raise RunError(
            f"a rank was killed, crashed or could not start (the launcher's status is {status}). "
            "What was saved before is intact; run the same command to continue"
        )
    return status
