"""The two failures that users see as one message, without a traceback, and words that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MAX_NAMED = 6  # items in a message


class InputError(ValueError):
    """The user gave something wrong. The message names the file, key or line. Exit status 2."""


class RunError(RuntimeError):
    """The input was fine and the work failed, as on a full disk. Exit status 1."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"


def first_few(items: Sequence[object]) -> str:
    more = f" and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
    return ", ".join(map(str, items[:MAX_NAMED])) + more
