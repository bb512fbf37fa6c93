"""What the standard library lacks for sequences."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
Name = TypeVar("Name", bound=str)


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    """Keep the first of each item, in their order."""
    return tuple(dict.fromkeys(items))


def commonest(names: Iterable[Name]) -> dict[Name, int]:
    """Count names, the commonest first. Ties go by name, so the order in which they came plays no part."""
    return dict(sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0])))
