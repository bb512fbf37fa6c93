"""Check a request body against the official SDKs' own types. The SDKs let unknown fields through."""

import json
import types
import typing
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module

import typing_extensions as extensions
from pydantic import ValidationError, create_model


@cache
def _fields(typed_dict):
    """Each field's type, and whether it is required. With postponed annotations, the class cannot tell."""
    fields = {}
    for name, hint in extensions.get_type_hints(typed_dict, include_extras=True).items():
        marker = typing.get_origin(hint)
        by_default = name in typed_dict.__required_keys__ and marker is not typing.NotRequired
        fields[name] = hint, marker is typing.Required or by_default
    return fields


def problems(value, hint, path="$"):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, extensions.TypeAliasType):
        return problems(value, hint.__value__, path)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return problems(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        return min((problems(value, branch, path) for branch in arguments), key=len)
    if hint in (object, typing.Any):
        return []
    if origin is typing.Literal:
        fits = value in arguments
    elif extensions.is_typeddict(hint):
        if fits := isinstance(value, dict):
            return _object_problems(value, _fields(hint), path)
    elif origin and issubclass(origin, Mapping):
        fits = isinstance(value, dict)
    elif origin and (issubclass(origin, Iterable) or origin.__name__ == "SequenceNotStr"):
        if fits := isinstance(value, list):
            return [
                found
                for at, item in enumerate(value)
                for found in problems(item, arguments[0], f"{path}[{at}]")
            ]
    else:
        fits = type(value) is hint
    return [] if fits else [f"{path} is not {hint}"]


def _object_problems(value, fields, path):
    found = [
        f"{path}.{name} is missing"
        for name, (_, required) in fields.items()
        if required and name not in value
    ]
    for name, item in value.items():
        found += (
            problems(item, fields[name][0], f"{path}.{name}")
            if name in fields
            else [f"{path}.{name} is unknown"]
        )
    return found


def _gemini_problems(body):
    request = _gemini_request()
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # an unknown enum member only warns
        try:
            request.model_validate_json(json.dumps(body))
        except (ValidationError, UserWarning) as error:
            return [str(error)]
    return []


@cache
def _gemini_request():
    """The SDK has types for the body's fields, which forbid unknown keys, but none for the body."""
    gemini = import_module("google.genai.types")
    return create_model(
        "Request",
        __config__={"extra": "forbid"},
        contents=list[gemini.Content],
        systemInstruction=(gemini.Content | None, None),
        tools=(list[gemini.Tool], []),
        toolConfig=(gemini.ToolConfig | None, None),
        generationConfig=(gemini.GenerationConfig | None, None),
    )


def request_problems(dialect, body):
    if dialect == "gemini":
        return _gemini_problems(body)
    module, name = {
        "openai-chat": ("openai.types.chat.completion_create_params", "CompletionCreateParams"),
        "openai-responses": ("openai.types.responses.response_create_params", "ResponseCreateParams"),
        "anthropic": ("anthropic.types.message_create_params", "MessageCreateParams"),
        "gemini-interactions": (
            "google.genai._gaos.types.interactions.createmodelinteraction",
            "CreateModelInteractionParam",
        ),
    }[dialect]
    if dialect != "gemini-interactions":
        name += "Streaming" if body.get("stream") else "NonStreaming"
    return problems(body, getattr(import_module(module), name))
