"""Keys and headers, read from the environment when a request is sent. No message here quotes a value."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from ..values import InputError, Model
from .endpoints import is_azure

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile("key|token|secret|auth|pass|sig|credential|cookie|^code$", re.IGNORECASE)
_SECRET_LENGTH = 12  # under any other name, a shorter value is a setting, and hiding it would garble results


def variable_name(name: str) -> str:
    """Refuse a key that was pasted in place of its variable's name. Some keys are valid names."""
    mixed_case = name not in (name.upper(), name.lower())
    random_looking = re.search("[A-Za-z0-9]{24}", name) or (mixed_case and len(name) >= 32)
    if random_looking or not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("should be the name of an environment variable, such as MY_API_KEY, never the key")
    return name


def sendable_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError("a header's name should be a single word, such as X-Title")
        if not _fits_a_header(value.strip()):
            raise ValueError(f"the value of {name} should be one line of ASCII text")
        if "${" in _VARIABLE.sub("", value):
            raise ValueError(f"the value of {name} should name a variable as ${{NAME}}")
    return headers


def credentials(model: Model) -> tuple[str | None, dict[str, str]]:
    """The model's key, and its extra headers with their ${VARIABLES} filled in."""
    key = _read(model.api_key_env, model) if model.api_key_env else None
    headers = {
        name: _VARIABLE.sub(lambda found: _read(found[1], model), value).strip()
        for name, value in model.headers.items()
    }
    # Azure wants a resource's key in a header of its own. An Entra token, which has dots, is a Bearer token.
    if key and "." not in key and is_azure(model.base_url) and "api-key" not in map(str.lower, headers):
        headers["api-key"] = key
    return key, headers


def _read(variable: str, model: Model) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(
            f"model {model.alias!r} needs the environment variable {variable}, which is not set."
        )
    if not _fits_a_header(value):
        raise InputError(
            f"model {model.alias!r}: {variable} holds a line break or a character that no header can carry. "
            "Copy the key again."
        )
    return value


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def secrets_of(models: Iterable[Model]) -> set[str]:
    """Every secret that these models would send, so that it can be redacted."""
    return {secret for model in models for secret in map(str.strip, _secrets(model)) if secret}


def _secrets(model: Model) -> Iterator[str]:
    yield os.environ.get(model.api_key_env or "", "")
    for name, value in model.headers.items():
        variables = _VARIABLE.findall(value)
        yield from (os.environ.get(variable, "") for variable in variables)
        if not variables and _is_secret(name, value):
            yield value
            yield re.sub(r"^\s*(bearer|basic|token|api-key)\s", "", value, flags=re.IGNORECASE)
    with suppress(ValueError):  # nothing is sent to a URL that cannot be read
        url = urlsplit(model.base_url)
        if url.username is not None:
            yield from (secret := url.password or url.username, unquote(secret))
            yield b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        for name, _, value in (pair.partition("=") for pair in url.query.split("&")):
            if name != "api-version" and _is_secret(name, value):
                yield from (value, unquote(value))


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) or len(value) >= _SECRET_LENGTH
