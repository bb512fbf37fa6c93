"""A run's trials as JSON Lines or CSV. It does without pandas, so it starts quickly and streams."""

import csv
from collections.abc import Iterator
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO

import orjson

from ..store import Reader
from ..values import Json, Trial
from .prices import cost_of, price_in

COLUMNS = (*(field.name for field in fields(Trial)), "id", "cost")


def export_rows(folder: str | Path, run: int | None = None) -> Iterator[Json]:
    """The rows of `results.trials`, with None for what is missing."""
    reader = Reader(folder)
    chosen = reader.run(run)
    price_for = cache(partial(price_in, chosen))

    def priced(row: Json) -> Json:
        price = None if row["simulated"] else price_for(row["model"])
        row["cost"] = price and cost_of(
            price, row["input_tokens"], row["output_tokens"], row["cached_tokens"]
        )
        return {name: row[name] for name in COLUMNS}

    return (priced(row) for batch in reader.trials(chosen.id) for row in batch)


def write_jsonl(rows: Iterator[Json], out: TextIO) -> None:
    for row in rows:
        out.write(orjson.dumps(row).decode() + "\n")


def write_csv(rows: Iterator[Json], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    # A spreadsheet would run such text as a formula, and much of it comes from a model.
    if isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
