"""The built wheel, in a clean environment outside the checkout."""

import os
import subprocess
import sys
import venv

import pytest
from canned import ROOT
from local_servers import free_port, serving

pytestmark = pytest.mark.real


def test_the_wheel_runs_opens_the_lab_and_executes_its_notebooks(tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    venv.create(tmp_path / "env", with_pip=True)
    monkeypatch.setenv("PATH", f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}")
    monkeypatch.chdir(tmp_path)
    subprocess.run(["pip", "install", "-q", *tmp_path.glob("*.whl")], check=True)

    assert "valid_call" in subprocess.check_output(["toolmatrix", "run", "--repeats", "1"], text=True)
    assert (tmp_path / "results/report.html").stat().st_size > 1e6

    port = free_port()
    lab = ["toolmatrix", "lab", "--no-browser", "--allow-root", f"--port={port}"]
    with serving(lab, f"http://127.0.0.1:{port}/api", "lab.log"):
        notebooks = sorted((tmp_path / "notebooks").glob("*.ipynb"))
    assert [path.name for path in notebooks] == sorted(
        path.name for path in (ROOT / "notebooks").glob("*.ipynb")
    )
    for path in notebooks:
        subprocess.run(["papermill", "--no-progress-bar", path, tmp_path / path.name], check=True)
        assert (tmp_path / path.name).stat().st_size < 1e6
