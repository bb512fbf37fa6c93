"""Writing to a terminal. Data goes to standard output, everything else to standard error."""

import sys

from ..values.text import visible


def say(text: str = "") -> None:
    print(visible(text))


def note(text: str) -> None:
    print(visible(text), file=sys.stderr)
