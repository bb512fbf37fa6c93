"""Find out whether your LLM tools and call loop survive a switch of provider."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .api import arun as arun
    from .api import run as run
    from .calling import arun_loop as arun_loop
    from .calling import run_loop as run_loop
    from .config import load_models as load_models
    from .dialects import parse_reply as parse_reply
    from .loading import load_tools as load_tools
    from .plan import Plan as Plan
    from .reading.results import load_results as load_results
    from .values import LoopFailed as LoopFailed

# Imported on first use, so that the loop never loads pandas and `toolmatrix --help` loads next to nothing.
_HOMES = {
    "api": "run arun",
    "calling": "run_loop arun_loop",
    "config": "load_models make_model",
    "dialects": "parse_reply",
    "ledger": "Ledger",
    "loading": "as_tool load_cases load_tools",
    "loopcheck": "check_loop",
    "matrix": "Matrix",
    "plan": "Plan",
    "reading.decision": "decide",
    "reading.failover": "recommend with_measured_abilities",
    "reading.results": "Results load_results",
    "report": "write_report",
    "values": "MODES Abilities Case Expected InputError Limits LoopFailed Model Tool ToolmatrixError Turn",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'toolmatrix' has no attribute {name!r}")
    return getattr(import_module(f".{_HOME_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
