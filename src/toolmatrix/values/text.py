"""Text from outside, made safe to look at."""

import re

_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out control and direction characters, which could hide or reorder what a reader sees."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
