"""Wall time of each command and notebook as a user starts it. With TOOLMATRIX_CORPUS, on large inputs too."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from toolmatrix.loading import shipped

SMALL = [
    "toolmatrix --help",
    "toolmatrix run",
    "toolmatrix run --gate",
    "toolmatrix export results",
    "toolmatrix report results",
    "toolmatrix compare results results",
    "toolmatrix lint {data}/tools.json",
    *(
        f"papermill {{notebooks}}/{path.name} out.ipynb"
        for path in sorted(shipped("notebooks").glob("*.ipynb"))
    ),
]
LARGE = [
    "toolmatrix lint {corpus}/tools/mcp/github.json --strict",
    "toolmatrix convert {corpus}/tools/mcp/notion.json --to gemini-parameters",
    "toolmatrix run --tools {corpus}/tools/mcp/github.json",
    "toolmatrix run --cases {corpus}/tools/bfcl/BFCL_v4_live_multiple.json -m sim/anthropic --repeats 1",
    "toolmatrix import {corpus}/wire --out imported",
    "papermill {notebooks}/01_matrix.ipynb out.ipynb -p tools {corpus}/tools/mcp/atlassian.json",
    "papermill {notebooks}/02_schemas.ipynb out.ipynb -p tools {corpus}/tools/mcp/github.json",
]

corpus = os.environ.get("TOOLMATRIX_CORPUS")
places = {"data": shipped("data"), "notebooks": shipped("notebooks"), "corpus": Path(corpus or "").resolve()}
with TemporaryDirectory() as folder:
    for line in SMALL + (LARGE if corpus else []):
        command = [sys.executable, "-m", *(word.format(**places) for word in shlex.split(line))]
        start = time.perf_counter()
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert ended.returncode != 2 and "Traceback" not in ended.stderr, ended.stderr
        print(f"{time.perf_counter() - start:5.2f} s  {line}")
