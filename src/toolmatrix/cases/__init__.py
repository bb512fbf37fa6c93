"""Cases made from tool schemas, and the comparison of a reply with what a case expects."""

from .arguments import sample_arguments
from .matching import match_calls
from .planting import plant
from .suites import ABILITIES, SUITES, make_cases, sample_tools

__all__ = ["ABILITIES", "SUITES", "make_cases", "match_calls", "plant", "sample_arguments", "sample_tools"]
