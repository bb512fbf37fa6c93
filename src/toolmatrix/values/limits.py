"""The bounds on one run of the call loop."""

from dataclasses import dataclass, fields

from .errors import InputError


@dataclass(frozen=True, slots=True)
class Limits:
    steps: int = 10  # replies in a turn, over all models
    calls_per_reply: int = 16
    parallel_reads: int = 4
    tool_timeout: float = 30.0  # seconds
    corrections: int = 1  # faulty replies in a row that a model may correct
    retries: int = 2  # of one request, after an outage
    backoff: float = 0.5  # seconds before the first retry; it doubles
    retry_wait: float = 30.0  # seconds that one request may spend waiting to be retried

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value < 0 or (
                value == 0 and field.name not in ("corrections", "retries", "backoff", "retry_wait")
            ):
                raise InputError(f"Limits.{field.name} cannot be {value}.")
