import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

PROVIDERS = (
    "OPENAI",
    "ANTHROPIC",
    "GEMINI",
    "GOOGLE",
    "AZURE",
    "OPENROUTER",
    "MISTRAL",
    "DEEPSEEK",
    "OLLAMA",
)

# Cleared on import, so that kernels and other child processes start without them too.
for name in list(os.environ):
    if name.upper().startswith(tuple(f"{provider}_" for provider in PROVIDERS)) or name.upper().endswith(
        "_PROXY"
    ):
        del os.environ[name]


@pytest.fixture(scope="session")
def corpus():
    """The folder of recorded traffic and third-party tools, which is not part of this repository."""
    folder = os.environ.get("TOOLMATRIX_CORPUS")
    if not folder:
        pytest.skip("TOOLMATRIX_CORPUS is not set")
    assert Path(folder).is_dir(), f"TOOLMATRIX_CORPUS names a missing folder: {folder}"
    return Path(folder).resolve()


@pytest.fixture
def canned():
    """Starts servers with canned answers, and stops them after the test."""
    from canned import Canned

    servers = []
    yield lambda *answers: servers.append(Canned(*answers)) or servers[-1]
    for server in servers:
        server.close()
