"""What each provider takes as a tool's schema: check it, lint it, convert it, and find the way back."""

from .check import check_schema
from .linting import STATUSES, lint, statuses
from .lowering import Lowered, lower

__all__ = ["STATUSES", "Lowered", "check_schema", "lint", "lower", "statuses"]
