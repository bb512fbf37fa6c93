"""Find out whether your LLM tools and call loop survive a switch of provider."""

__version__ = "0.1.0"
