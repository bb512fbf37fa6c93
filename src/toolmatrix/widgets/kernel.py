"""Whether a person is at the notebook."""

from IPython.core.getipython import get_ipython


def attended() -> bool:
    """A front end offers to answer input() with each cell that it runs. papermill and nbval do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))
