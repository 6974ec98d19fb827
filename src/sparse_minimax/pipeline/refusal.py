"""Refusing to start, in words that name the cause."""

import difflib
from collections.abc import Iterable


class Refusal(Exception):
    """The workflow cannot start. The message is all that the user needs to see."""


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(dict.fromkeys(known))
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
