"""The result store: runs, trials and their evidence, in one SQLite file in a folder."""

from .database import FILE_NAME, FORMAT
from .reader import Reader
from .records import revive
from .writer import Finished, Store

__all__ = ["FILE_NAME", "FORMAT", "Finished", "Reader", "Store", "revive"]
