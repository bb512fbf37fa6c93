"""The panel. `Workbench` holds the state and does the work; `views` only draws it and passes on clicks.

Whatever loads the HTTP client (matrix, runner, api, shrink) is imported where it is used, since it would
double the time that the panel takes to show.
"""

from .workbench import Workbench

__all__ = ["Workbench"]
