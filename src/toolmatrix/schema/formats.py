"""The checks behind `format`. Both validators use these, so that they agree."""

import re
from collections.abc import Callable
from functools import cache, partial

import jsonschema_rs

# ISO 8601's duration. JSON Schema cites a narrower grammar, with no fraction, sign or skipped unit, but
# pydantic declares this format for a timedelta and then writes PT1.5S, -P1D and PT1H1S.
_AMOUNT = r"[0-9]++(?:[.,][0-9]++(?=[A-Z]\Z))?"  # only the last may have a fraction
_DATE = f"(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?"
_TIME = f"T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?"
_DURATION = re.compile(f"-?P(?=.)(?:{_AMOUNT}W|{_DATE}(?:{_TIME})?)")


@cache
def format_checks() -> dict[str, Callable[[str], bool]]:
    """Give a check for each format of the latest draft. They apply under every draft."""
    names = jsonschema_rs.known_formats(jsonschema_rs.Draft202012)
    return {name: partial(_has_format, name) for name in names} | {"duration": _is_duration}


def _is_duration(text: str) -> bool:
    return bool(_DURATION.fullmatch(text))


def _has_format(name: str, text: str) -> bool:
    try:
        return _validator(name).is_valid(text)
    except UnicodeEncodeError:  # half of a surrogate pair
        return False


@cache
def _validator(name: str) -> jsonschema_rs.Validator:
    # "Jo <jo@example.com>" is a line of a header, and no address.
    email = jsonschema_rs.EmailOptions(allow_display_text=False)
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True, email_options=email)
