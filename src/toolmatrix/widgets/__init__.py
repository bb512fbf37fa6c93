"""The panel. `Workbench` holds the state and does the work; `views` only draws it and passes on clicks."""

from .workbench import Workbench

__all__ = ["Workbench"]
