from pathlib import Path
from typing import Annotated

import typer

from .terminal import say


def compare(
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="The earlier results folder.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The later one.")],
) -> None:
    """Show what changed between two runs. Exits 1 on a real regression.

    Name one folder twice to compare its last two runs.
    """
    from ..reading.compare import compare, load_pair

    comparison = compare(*load_pair(baseline, folder))
    say(str(comparison))
    raise typer.Exit(comparison.exit_code)
