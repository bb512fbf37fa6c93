"""A stand-in for the vendors' APIs, served over real HTTP on loopback.

It imports nothing from the rest of the package: code shared with the client would hide the client's mistakes.
"""

from .hosting import Simulator, shared_url, start_shared
from .values import Answer, Call, Conversation, HttpError, Record, Reset, Result, Script, Stall, Tool, Turn

__all__ = [
    "Answer",
    "Call",
    "Conversation",
    "HttpError",
    "Record",
    "Reset",
    "Result",
    "Script",
    "Simulator",
    "Stall",
    "Tool",
    "Turn",
    "shared_url",
    "start_shared",
]
