"""Users' text files."""

import math
import os
from pathlib import Path

from charset_normalizer import from_bytes

from mpt.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, with every line ending in a plain newline."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe, whose length shows only in reading it
            data = file.read(size or max_bytes + 1) if size <= max_bytes else b""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if max(size, len(data)) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
    # With no sample to judge as prose, which a table is not, the library takes the first encoding that fits.
    text = from_bytes(data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not a text file")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
