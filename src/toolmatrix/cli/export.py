import io
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..values.text import visible


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    format: Annotated[Literal["jsonl", "csv"], typer.Option(help="JSON Lines or CSV.")] = "jsonl",
    run: Annotated[
        int | None, typer.Option(metavar="N", help="An earlier run: its id, or -2 for the last but one.")
    ] = None,
) -> None:
    """Print the latest run's trials, one a line."""
    from ..reading.export import export_lines

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # the same bytes on every system
    lines = export_lines(folder, format, run)
    sys.stdout.writelines(map(visible, lines) if sys.stdout.isatty() else lines)
    sys.stdout.flush()  # here, where typer turns a closed pipe into a quiet exit
