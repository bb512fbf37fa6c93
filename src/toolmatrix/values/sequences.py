"""What the standard library lacks for sequences."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    """Keep the first of each item, in their order."""
    return tuple(dict.fromkeys(items))
