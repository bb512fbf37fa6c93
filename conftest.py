"""At the root, so that it applies to the notebooks however pytest is called."""

from tempfile import TemporaryDirectory, mkdtemp


def pytest_configure(config):
    """nbval starts a kernel beside its notebook, where a user's results may be. Use an empty folder."""
    from nbval import plugin

    scratch, start = TemporaryDirectory(ignore_cleanup_errors=True), plugin.RunningKernel
    config.add_cleanup(scratch.cleanup)
    plugin.RunningKernel = lambda name, cwd, **options: start(name, cwd=mkdtemp(dir=scratch.name), **options)
