"""toolmatrix.yaml, and finding a model by its name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import regex
from pydantic import AfterValidator

from ..loading.files import Document, FilePath
from ..values import InputError, Json, Model
from ..values.spelling import did_you_mean
from .aliases import SHORTHANDS, VariableName, make_model, read_model

DEFAULT_FILE = Path("toolmatrix.yaml")
_OTHER_SPELLING = Path("toolmatrix.yml")


@dataclass(frozen=True, slots=True)
class GatewayKey:
    """What one caller of the gateway may use. None is no limit, and an empty list allows nothing."""

    key_env: VariableName
    models: tuple[str, ...] | None = None
    tools: tuple[str, ...] | None = None
    read_only: bool = False  # only the tools in the config's gateway_reads


@dataclass(frozen=True)
class Config:
    models: dict[str, Model] = field(default_factory=dict)
    gateway_keys: dict[str, GatewayKey] = field(default_factory=dict)
    policy: Json = field(default_factory=dict)  # as written; the gate checks it
    redact: tuple[str, ...] = ()
    path: Path | None = None
    gateway_reads: tuple[str, ...] = ()  # the tools that the operator knows to have no side effect


def _compiles(pattern: str) -> str:
    try:
        matches_nothing = regex.compile(pattern).fullmatch("")
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if matches_nothing:
        raise ValueError("the pattern matches empty text, so it would redact everywhere")
    return pattern


@dataclass
class _Sections:
    models: dict[str, Any] = field(default_factory=dict)
    gateway_keys: dict[str, GatewayKey] = field(default_factory=dict)
    gateway_reads: tuple[str, ...] = ()
    policy: Json = field(default_factory=dict)
    redact: tuple[Annotated[str, AfterValidator(_compiles)], ...] = ()


def default_file() -> Path:
    """Find the working folder's config under either spelling. It need not exist."""
    if not _OTHER_SPELLING.exists():
        return DEFAULT_FILE
    if DEFAULT_FILE.exists():
        raise InputError(f"There is both a {DEFAULT_FILE} and a {_OTHER_SPELLING}. Keep one, or name one.")
    return _OTHER_SPELLING


def load_config(path: FilePath | None = None) -> Config:
    """Read the named file, or else the working folder's. With neither, the config is empty."""
    if not path and not default_file().exists():
        return Config()
    document = Document.read(path or default_file())
    data = {} if document.data is None else document.data
    if isinstance(data, dict):  # a section may be commented out, and an x- key may hold YAML anchors
        data = {key: value for key, value in data.items() if value is not None and not key.startswith("x-")}
    sections = document.check(_Sections, data)
    models = {alias: _read_alias(document, alias, entry) for alias, entry in sections.models.items()}
    for name, key in sections.gateway_keys.items():
        _check_gateway_key(document, name, key, models)
    return Config(
        models,
        sections.gateway_keys,
        sections.policy,
        sections.redact,
        Path(document.name),
        sections.gateway_reads,
    )


def _read_alias(document: Document, alias: str, entry: Any) -> Model:
    at = ("models", alias)
    model = read_model(document, alias, entry, at)
    if alias.startswith("sim/") and not model.simulated:
        raise document.error(f"model {alias!r}: only a simulated model may be named sim/.", at)
    return model


def _check_gateway_key(document: Document, name: str, key: GatewayKey, models: dict[str, Model]) -> None:
    at = ("gateway_keys", name)
    for scope in ("models", "tools"):
        if document.data["gateway_keys"][name].get(scope, ()) is None:
            problem = f"{scope} is blank. List them, write [] for none, or leave the key out for all."
            raise document.error(f"gateway key {name!r}: {problem}", (*at, scope))
    for index, alias in enumerate(key.models or ()):
        if alias not in models and not _is_shorthand(alias):
            raise document.error(f"gateway key {name!r}: {_unknown(alias, models)}", (*at, "models", index))


def load_models(path: FilePath | None = None) -> dict[str, Model]:
    return load_config(path).models


def resolve_model(model: str | Model, config: Config | None = None) -> Model:
    """The complete Model for an alias, a shorthand such as openai/ID, or a Model built by hand."""
    if isinstance(model, Model):
        fields = {name: value for name, value in vars(model).items() if name != "simulated"}
        return model if model.simulated else make_model(**fields)
    if not isinstance(model, str):
        raise InputError(f"a model is an alias or a Model, not a value of type {type(model).__name__}.")
    models = (config or load_config()).models
    if model in models:
        return models[model]
    if _is_shorthand(model):
        return make_model(model, model=model)
    raise InputError(_unknown(model, models))


def _is_shorthand(name: str) -> bool:
    prefix, _, rest = name.partition("/")
    return bool(rest) and prefix in (*SHORTHANDS, "sim")


def _unknown(name: str, aliases: Iterable[str]) -> str:
    prefixes = (*SHORTHANDS, "sim")
    rest = name.partition("/")[2]
    hint = did_you_mean(name, [*aliases, *(f"{prefix}/{rest}" for prefix in prefixes if rest)])
    known = (
        f"The aliases are {', '.join(aliases)}" if aliases else f"No aliases are defined in {DEFAULT_FILE}"
    )
    shorthands = ", ".join(f"{prefix}/ID" for prefix in prefixes)
    return f"unknown model {name!r}.{hint} {known}; without one, write {shorthands}."
