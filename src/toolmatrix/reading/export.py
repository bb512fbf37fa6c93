"""A run's trials as JSON Lines or CSV. It does without pandas, so it starts quickly and streams."""

import csv
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import orjson

from ..config.prices import cost_of
from ..matrix.store import TYPES, Reader
from ..values import Json, Run
from ..values.text import visible
from .prices import price_in
from .privacy import without_quotes

COLUMNS = (*TYPES, "cost")


def export_lines(
    folder: str | Path, format: Literal["jsonl", "csv"], run: int | None = None
) -> Iterator[str]:
    """The rows of `results.trials`, with null or an empty cell for what is missing."""
    reader = Reader(folder)
    rows = _rows(reader, reader.run(run))
    if format == "jsonl":
        return (orjson.dumps(row).decode() + "\n" for row in rows)
    # writerow returns whatever its file's `write` returns, so with `str` as that it returns the line.
    line = csv.writer(SimpleNamespace(write=str)).writerow
    return chain([line(COLUMNS)], (line(map(_cell, row.values())) for row in rows))


def _rows(reader: Reader, run: Run) -> Iterator[Json]:
    price_for = cache(partial(price_in, run))
    for batch in reader.trials(run.id):
        for values in zip(*without_quotes(batch, run).values(), strict=True):
            row = dict(zip(COLUMNS, (*values, None), strict=True))
            if not row["simulated"] and (price := price_for(row["model"], row["provider"])):
                row["cost"] = cost_of(
                    price,
                    row["input_tokens"],
                    row["output_tokens"],
                    row["cached_tokens"],
                    row["cache_write_tokens"],
                )
            yield row


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula, and much of it comes from a model.
    formula = value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r"))
    return f"'{visible(value)}" if formula else visible(value)
