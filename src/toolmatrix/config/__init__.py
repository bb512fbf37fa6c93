"""toolmatrix.yaml, model aliases and the keys that they name."""

from .aliases import SHORTHANDS, make_model
from .file import Config, GatewayKey, load_config, load_models, resolve_model
from .keys import credentials, secrets_of

__all__ = [
    "SHORTHANDS",
    "Config",
    "GatewayKey",
    "credentials",
    "load_config",
    "load_models",
    "make_model",
    "resolve_model",
    "secrets_of",
]
