"""An OpenAI-compatible gateway to every dialect, on the same mapping and transport as the call loop."""

from .server import Gateway

__all__ = ["Gateway"]
