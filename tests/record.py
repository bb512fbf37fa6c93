"""Make data/recorded again: two runs of the example tools against real local servers."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from local_servers import configured

COMMAND = "toolmatrix run --sample 2 --repeats 1 --concurrency 1"

with TemporaryDirectory() as folder, configured(Path(folder, "toolmatrix.yaml"), temperature=0.3):
    for _ in range(2):
        subprocess.run([sys.executable, "-m", *COMMAND.split()], cwd=folder, check=True)
    shutil.copy(Path(folder, "results/results.db"), Path(__file__).parents[1] / "data/recorded")
