"""Starting ranks on this machine, with the launcher that belongs to the MPI library in use."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from mpt.errors import RunError


def launch(ranks: int, arguments: Sequence[str]) -> NoReturn:
    launcher = shutil.which("mpiexec", path=f"{Path(sys.prefix) / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if not launcher:
        raise RunError("no mpiexec; load your cluster's MPI module, or install mpt's mpich extra")
    os.execv(launcher, [launcher, "-n", str(ranks), sys.executable, "-m", "mpt", *arguments])
