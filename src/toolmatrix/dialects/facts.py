"""What the rest of the package may ask about a dialect. Each dialect's file has its own `FACTS`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..values import Json

OUTPUT_CAP = 8192  # leaves a reasoning model room to think
USUAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Cap(NamedTuple):
    """Where a request holds its output cap, and the cap for a model that sets none."""

    place: tuple[str, ...]
    default: int | None = OUTPUT_CAP


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    # The address and the key.
    vendor: str  # whose own API this is, and so where an alias with no base URL goes
    version: str = "v1"  # the segment that ends a base URL
    route: str  # a pattern for the path that follows it
    key_header: str
    key_prefix: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # sent with every request

    # Requests.
    tools_field: str = "tools"
    cache_mark: Json | None = None  # goes on the last tool, where caching has to be asked for
    lacks: tuple[str, ...] = ()  # the abilities that it has no form for
    strict_per_request: bool = False  # one strict tool makes all of them strict
    strict_by_default: bool = False  # a tool with no strict flag is taken as strict
    # Where Chat's other parameters go, as dotted paths from the object that holds the output cap.
    parameters: Mapping[str, str] = field(default_factory=dict)
    needs_room: tuple[str, ...] = ()  # parameters that are refused under a small output cap

    # Histories.
    call_name: re.Pattern[str] = USUAL_NAME  # what an earlier call may be named
    names_speakers: bool = False  # a message may say who wrote it
    takes_any_id_characters: bool = False  # such as the dots and colons in some servers' call ids
    empty_turn: Any = ()  # a native turn with nothing in it
    state_keys: tuple[str, ...]  # the fields of a native turn that hold reasoning state, at any depth
    server_holds_history: bool = False  # a request may name an earlier reply in place of repeating it
    state_binds_history: bool = False  # reasoning state is void once anything before it changes
    needs_placeholder_state: bool = False  # a call from elsewhere needs a stand-in for reasoning state

    # Replies.
    stream_ending: re.Pattern[bytes]  # a stream that has none of this is not over
    echoes_tools: bool = False  # a reply repeats the tool list of its request
    streams_as_list: bool = False  # a stream may also come as one JSON list
    arguments_as_text: bool = False  # and so they may be broken
    calls_have_ids: bool = True
    discarded_finish: str | None = None  # the finish reason for a call that the provider discarded
    overloaded_status: int = 503
    wait_in_body: bool = False  # a 429 gives its wait there, and not in a header


def same_names(*names: str) -> dict[str, str]:
    """For `parameters`: those that a dialect names as Chat does."""
    return {name: name for name in names}
