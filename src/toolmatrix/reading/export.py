"""A run's trials as JSON Lines or CSV. It does without pandas, so it starts quickly and streams."""

import csv
from collections.abc import Iterator
from dataclasses import fields
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import orjson

from ..store import Reader
from ..values import Json, Run, Trial
from .prices import cost_of, price_in

COLUMNS = (*(field.name for field in fields(Trial)), "id", "cost")


def export_lines(
    folder: str | Path, format: Literal["jsonl", "csv"], run: int | None = None
) -> Iterator[str]:
    """The rows of `results.trials`, with null or an empty cell for what is missing."""
    reader = Reader(folder)
    rows = _rows(reader, reader.run(run))
    if format == "jsonl":
        return (orjson.dumps(row).decode() + "\n" for row in rows)
    line = csv.writer(SimpleNamespace(write=str)).writerow  # it returns what `write` returns: the line
    return chain([line(COLUMNS)], (line(map(_cell, row.values())) for row in rows))


def _rows(reader: Reader, run: Run) -> Iterator[Json]:
    price_for = cache(partial(price_in, run))
    for row in chain.from_iterable(reader.trials(run.id)):
        price = None if row["simulated"] else price_for(row["model"], row["provider"])
        row["cost"] = price and cost_of(
            price, row["input_tokens"], row["output_tokens"], row["cached_tokens"]
        )
        yield {name: row[name] for name in COLUMNS}


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    # A spreadsheet would run such text as a formula, and much of it comes from a model.
    if isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
