"""The folder where a campaign's samples wait until it ends. Whatever else it holds is a user's, and is left alone."""

import errno
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mpt.errors import InputError, first_few
from mpt.files.outputs import followed, meant_to_be, write_whole
from mpt.runfile.hdf import GoneError

_SAMPLES = r"(\d+|from-\d+-at-\d+)\.h5"
_LIST = "list.txt"
_ANY = f"{_SAMPLES}|{re.escape(_LIST)}"


class SideFolder:
    """Each of a run's files begins with its identity."""

    def __init__(self, run: Path, identity: str) -> None:
        self.path, self._identity = Path(f"{followed(run)}.parts"), identity

    def _file(self, name: str) -> Path:
        return self.path / f"{self._identity}-{name}"

    def _is_own(self, name: str, pattern: str) -> bool:
        return bool(re.fullmatch(f"{re.escape(self._identity)}-({pattern})", name))

    def of_sample(self, sample: int) -> Path:
        return self._file(f"{sample}.h5")

    def of_finished(self, first: int, sweeps: int) -> Path:
        return self._file(f"from-{first}-at-{sweeps}.h5")

    def sample_files(self) -> list[Path]:
        try:
            return sorted(path for path in self.path.iterdir() if self._is_own(path.name, _SAMPLES))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not self.path.is_symlink():
                return []
            kind = GoneError if error.errno == errno.ESTALE else InputError
            raise kind(f"{self.path}: cannot read the campaign's side files: {error.strerror}") from None

    def write_list(self, files: Iterable[Path]) -> None:
        """Name the files that hold samples as a job ends, so that the loss of one is noticed."""
        write_whole(self._file(_LIST), "".join(sorted({f"{file.name}\n" for file in files})).encode())

    def listed(self) -> list[Path]:
        try:
            names = self._file(_LIST).read_text("ascii", "replace").split()
        except OSError:
            return []
        return [self.path / name for name in names if self._is_own(name, _SAMPLES)]

    def _own_files(self, pattern: str) -> list[Path]:
        """Those that match, and all that a kill left half written."""
        with suppress(OSError):
            return [
                path
                for path in self.path.iterdir()
                if self._is_own(path.name, pattern) or self._is_own(meant_to_be(path.name) or "", ".*")
            ]
        return []

    def tidy(self) -> None:
        """Delete what earlier jobs left, but for their samples."""
        _delete(self._own_files(re.escape(_LIST)))

    def holds_files(self) -> bool:
        return bool(self._own_files(_ANY))

    def clear(self) -> None:
        """Delete this run's files, and the folder if they were all that it held."""
        if not (own := self._own_files(_ANY)):
            return
        _delete(own)
        with suppress(OSError):
            if not (flag := self.path / "running").lstat().st_size:  # format 1's
                flag.unlink()
        with suppress(OSError):
            self.path.rmdir()


def missing_text(files: Sequence[Path | str]) -> str:
    return f"{first_few(files)}: missing; continuing the run redoes the samples saved there"


def _delete(files: list[Path]) -> None:
    for path in files:
        with suppress(OSError):
            path.unlink()
