import pytest
from store.samples import make_trial

from toolmatrix.store import Store
from toolmatrix.values import Evidence, Run


@pytest.fixture
def folder(tmp_path):
    """A finished store whose one run has two trials."""
    with Store(tmp_path / "results") as store:
        run = store.begin(Run(fingerprint="plan"))
        store.add(run.id, make_trial("a"), Evidence())
        store.add(run.id, make_trial("b", outcome="fail", modes=("refusal",)), Evidence())
        store.finish(run.id)
    return store.folder
