"""From the few fields that a user gives to a complete Model."""

from contextlib import suppress
from dataclasses import astuple, replace
from ipaddress import ip_address
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..loading.files import Document, Location
from ..values import DIALECTS, Abilities, Cloud, Dialect, InputError, Json, Model, Price, SignIn
from ..values.spelling import did_you_mean
from .abilities import abilities_of
from .clouds import aws_scope, cloud_at
from .endpoints import OLLAMA_PORT, VENDORS, complete_url, provider_of, vendor_of
from .keys import sendable_headers, variable_name
from .signers import WAYS

# The newest OpenAI models refuse tools on Chat Completions.
SHORTHANDS: dict[str, tuple[Dialect, str]] = {
    "openai": ("openai-responses", VENDORS["openai"].origin),
    "anthropic": ("anthropic", VENDORS["anthropic"].origin),
    "gemini": ("gemini", VENDORS["google"].origin),
    "ollama": ("openai-chat", f"http://localhost:{OLLAMA_PORT}"),
    "openrouter": ("openai-chat", VENDORS["openrouter"].origin),
}

VariableName = Annotated[str, AfterValidator(variable_name)]
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _kind_alone(sign_in: Any) -> Any:
    return {"kind": sign_in} if isinstance(sign_in, str) else sign_in


class _Fields(BaseModel):
    """A model as it is written. `simulated` is not among the fields: it exempts a model from the budget."""

    model_config = ConfigDict(defer_build=True)

    model: Annotated[str, Field(min_length=1)]
    dialect: Dialect | None = None
    base_url: str = ""
    provider: str = ""
    api_key_env: VariableName | None = None
    rpm: _Positive | None = None
    params: Json = {}
    headers: Annotated[dict[str, str], AfterValidator(sendable_headers)] = {}
    timeout: _Positive = Model.timeout
    abilities: Abilities = Abilities()
    cache_tools: bool | None = None
    gemini_parameters: bool = False
    price: Price | None = None
    output_cap: Annotated[int, Field(gt=0)] | None = None
    cloud: Cloud | None = None
    sign_in: Annotated[SignIn | None, BeforeValidator(_kind_alone)] = None


class _FieldsInPython(_Fields):
    """A number has no spelling to keep here, so it is simply taken as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def make_model(alias: str, **fields: Any) -> Model:
    """A model from the same fields as an entry of toolmatrix.yaml."""
    return read_model(Document(), alias, fields)


def as_written(document: Document, alias: str) -> Json:
    """Give an alias's fields in a config, so that they mean the same when they are written again."""
    entry = document.data["models"][alias]
    if isinstance(entry, str):
        return {"model": entry}
    return dict(document.with_text(_Fields, entry, ("models", alias)))


def read_model(document: Document, alias: str, data: Any, at: Location = ()) -> Model:
    def refuse(key: str, problem: str) -> InputError:
        return document.error(f"model {alias!r}: {key}: {problem}", (*at, key))

    data = {"model": data} if isinstance(data, str) else data
    if isinstance(data, dict):
        data = document.with_text(_Fields, data, at)
        if data.get("base_url", "") is None:  # taking the default would send the key to the vendor
            raise refuse("base_url", "is blank. Give a URL, or leave the key out for the vendor's own API.")
        data = {key: value for key, value in data.items() if value is not None}
        if "api_key" in data:
            raise refuse("api_key", "keep the key in an environment variable, and name that in api_key_env.")
    kind = _Fields if document.text else _FieldsInPython
    fields = dict(document.check(kind, data, at, f"model {alias!r}"))
    fields["base_url"] = data.get("base_url", "")  # pydantic would make it a plain str
    try:
        model = Model(alias, **fields | _expand(fields["model"], fields["dialect"], fields["base_url"]))
    except ValueError as error:
        raise refuse("model", str(error)) from None
    if model.gemini_parameters and model.dialect != "gemini":
        raise refuse("gemini_parameters", "applies only to the gemini dialect.")
    if model.price and not all(0 <= (cost or 0) < 1e9 for cost in astuple(model.price)):
        raise refuse("price", "should be dollars per million tokens, from zero up.")
    if model.simulated:
        provider = model.provider or f"simulated {model.dialect}"
        return replace(model, provider=provider, api_key_env=None, headers={}, cloud=None, sign_in=None)
    try:
        model = _located(model)
    except ValueError as error:
        raise refuse("base_url", str(error)) from None
    if model.sign_in and (problem := _against_sign_in(model, model.sign_in)):
        raise refuse("sign_in", problem)
    return replace(model, abilities=abilities_of(model))


def _located(model: Model) -> Model:
    """Complete the model's URL, and fill in what follows from it."""
    signs_in_to = WAYS[model.sign_in.kind].cloud if model.sign_in else None
    cloud = model.cloud or cloud_at(model.base_url) or signs_in_to
    if cloud and not model.base_url:
        raise ValueError(f"is needed: give the URL of your endpoint on {cloud}.")
    base_url = complete_url(model.base_url, model.dialect, model.model, cloud)
    vendor = vendor_of(base_url)
    if cloud and vendor:
        raise ValueError(f"should be your endpoint on {cloud}, not {vendor.name}'s own API.")
    return replace(
        model,
        base_url=base_url,
        cloud=cloud,
        provider=model.provider or cloud or provider_of(base_url),
        api_key_env=model.api_key_env or (vendor.key_env if vendor else None),
    )


def _against_sign_in(model: Model, sign_in: SignIn) -> str | None:
    """Say why the sign-in cannot be used. Its token opens far more than one model, so it must not stray."""
    cloud, url = WAYS[sign_in.kind].cloud, urlsplit(model.base_url)
    for there in (model.cloud, cloud_at(model.base_url)):
        if there not in (None, cloud):
            return f"{sign_in.kind} signs in to {cloud}, but the endpoint is on {there}."
    if url.scheme != "https" and not _is_loopback(url.hostname or ""):
        return "needs a base_url with https."
    if model.api_key_env or url.username or "authorization" in map(str.lower, model.headers):
        return "cannot be used beside a key, a password or an Authorization header. Keep one of them."
    if cloud == "bedrock" and not aws_scope(model)[0]:
        return f"needs a region, since the host's name has none: {{kind: {sign_in.kind}, region: us-east-1}}."
    if sign_in.profile and sign_in.kind not in ("aws-profile", "aws-default"):
        return "takes a profile only with the kinds aws-profile and aws-default."
    return None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _expand(model: str, dialect: Dialect | None, base_url: str) -> Json:
    """The fields that a shorthand stands for. Beside a base_url, a slash is just part of the model's id."""
    prefix, _, name = ("", "", "") if base_url else model.partition("/")
    if prefix == "sim":
        return _simulated(name, dialect)
    if prefix in SHORTHANDS and name:
        usual, origin = SHORTHANDS[prefix]
        return {"model": name, "dialect": dialect or usual, "base_url": origin}
    if not dialect:
        other_way = "" if base_url else ", or a prefix such as openai/"
        raise ValueError(f"needs a dialect beside it ({', '.join(DIALECTS)}){other_way}.")
    return {}


def _simulated(name: str, dialect: Dialect | None) -> Json:
    from ..simulator.models import MODELS

    if name not in MODELS:
        known = ", ".join(f"sim/{known}" for known in MODELS)
        hint = did_you_mean(f"sim/{name}", [f"sim/{known}" for known in MODELS])
        raise ValueError(f"there is no simulated model {name!r}.{hint} There are {known}.")
    if dialect not in (None, MODELS[name].dialect):
        raise ValueError(f"sim/{name} speaks {MODELS[name].dialect}, not {dialect}.")
    return {"model": f"sim-{name}", "dialect": MODELS[name].dialect, "simulated": True}
