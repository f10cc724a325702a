"""The MPI library that mpi4py loads: which it is, where it lies, and starting it."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from mpt.errors import RunError
from mpt.parallel.environment import forget_earlier_steps


class Library(NamedTuple):
    name: str  # with its version
    path: Path

    @property
    def open_mpi(self) -> bool:
        """Whether it is of Open MPI's family. All others descend from MPICH."""
        return hasattr(ctypes.CDLL(str(self.path)), "ompi_mpi_comm_world")


def _loaded() -> Any:
    """mpi4py's MPI module, with MPI perhaps not started."""
    try:
        import mpi4py

        if "mpi4py.MPI" not in sys.modules:
            mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise RunError(
            f"no MPI library ({str(error).splitlines()[-1]}); load your cluster's MPI module, or install "
            "mpt's mpich extra"
        ) from None
    return MPI


def mpi() -> Any:
    """mpi4py's MPI module. The first call starts MPI."""
    module = _loaded()
    if not module.Is_initialized():
        forget_earlier_steps()
        if "PMI_JOBID" in os.environ and (find_library().path.parent / "mpich" / "libfabric.so.1").exists():
            # The MPICH wheel under srun. Its default, UCX, now and then has an address too long for Slurm.
            os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
        module.Init_thread(module.THREAD_FUNNELED)
    return module


def started() -> bool:
    return "mpi4py.MPI" in sys.modules and _loaded().Is_initialized()


def srun_plugin() -> str:
    """The value of `srun --mpi` that starts this library."""
    if find_library().open_mpi:
        return "pmix"
    return "cray_shasta" if "CRAY MPICH" in _loaded().Get_library_version() else "pmi2"


def find_library() -> Library:
    """Load the library without starting it, and ask the dynamic linker where it came from."""
    module = _loaded()
    vendor, numbers = module.get_vendor()
    found = (ctypes.c_char_p * 4)()  # a Dl_info, whose first field is the file's name
    ctypes.CDLL(None).dladdr(ctypes.CDLL(module.__file__).MPI_Init, found)
    return Library(f"{vendor} {'.'.join(map(str, numbers))}", Path(os.fsdecode(found[0] or b"")))
