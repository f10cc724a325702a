"""Users' text files."""

from pathlib import Path

from charset_normalizer import from_bytes

from mpt.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "latin_1"]


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, with every line ending in a plain newline."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
    text = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if text is None:
        raise InputError(f"{path}: not a text file")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
