"""Users' text files."""

import math
from functools import partial
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from mpt.errors import InputError

_PIECE = 2**20
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]  # The first that fits.


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, with every line ending in a plain newline."""
    try:
        with path.open("rb") as file:
            # In pieces, since one read of the limit's length would reserve that much memory.
            data = b"".join(islice(iter(partial(file.read, _PIECE), b""), max_bytes // _PIECE + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
    # No threshold: the library would take a file of numbers and punctuation for garbage.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not a text file")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
