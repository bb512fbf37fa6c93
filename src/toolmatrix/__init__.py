"""Find out whether your LLM tools and call loop survive a switch of provider.

The public names are listed in __init__.pyi. Each is imported on first use, so that the loop never loads
pandas and `toolmatrix --help` loads next to nothing.
"""

from lazy_loader import attach_stub

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
