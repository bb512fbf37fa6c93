"""The command line. Each command imports what it needs only when it runs, so that --help is quick."""

import gc
import io
import sys
from importlib import import_module

import typer

from ..values import ToolmatrixError
from .terminal import note

# Each is a module here with a function of the same name.
COMMANDS = ("lab", "run", "export", "report", "compare", "import_", "lint", "convert", "gateway", "audit")

app = typer.Typer(
    help="Find out whether your LLM tools and call loop survive a switch of provider.",
    epilog="Exit codes: 0 fine, 1 the gate or the lint failed, 2 bad usage or input, 3 undecided.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    register = app.command(name.rstrip("_"), context_settings={"ignore_unknown_options": name == "lab"})
    register(getattr(import_module(f".{name}", __name__), name))


def main() -> None:
    # Imports and trials make many objects and few cycles. Collecting less often, and not at exit, takes a
    # short run from 2.7 to 1.8 seconds.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows is otherwise a legacy code page
    try:
        app(prog_name="toolmatrix")
    except ToolmatrixError as error:
        note(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
