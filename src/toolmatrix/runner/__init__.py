"""Running a matrix: a lane for each model, its health, and the budget."""

from .lanes import Listener, Runner

__all__ = ["Listener", "Runner"]
