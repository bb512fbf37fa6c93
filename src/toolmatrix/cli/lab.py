import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument

from ..loading import shipped
from ..loading.writing import write_file
from .terminal import note

FOLDER, FIRST = "notebooks", "01_matrix.ipynb"
AUTOSAVE_SECONDS = 2


def lab(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[JUPYTERLAB OPTIONS]", help="Such as --port 9000.")
    ] = None,
) -> None:
    """Open the workbench in JupyterLab. Notebooks that ./notebooks lacks are copied there first."""
    if copied := copy_notebooks(Path(FOLDER)):
        note(f"Copied to {FOLDER}: {', '.join(copied)}")
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this interpreter's kernel, not one of the user's
    trust_notebooks()
    from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
    from jupyterlab.labapp import LabApp

    class Kernels(AsyncMappingKernelManager):
        def cwd_for_path(self, path: str, **options: Any) -> Any:
            """Start our notebooks in this shell's folder, so that paths mean the same in both."""
            return super().cwd_for_path("" if path.strip("/") == FOLDER else path)  # type: ignore[no-untyped-call]

    LabApp.serverapp_config = LabApp.serverapp_config | {"kernel_manager_class": Kernels}
    options = [f"--LabApp.default_url=/lab/tree/{FOLDER}/{FIRST}", *(arguments or ())]
    with TemporaryDirectory() as settings:
        _save_often(Path(LabApp().app_dir, "settings"), Path(settings))
        LabApp.launch_instance([f"--LabApp.app_settings_dir={settings}", *options])  # type: ignore[no-untyped-call]


def trust_notebooks() -> None:
    """Sign our notebooks as they are shipped. JupyterLab shows no widget when it loads an untrusted one."""
    import nbformat
    from nbformat.sign import NotebookNotary

    notary = NotebookNotary()  # type: ignore[no-untyped-call]
    for path in shipped(FOLDER).glob("*.ipynb"):
        notary.sign(nbformat.read(path, as_version=4))  # type: ignore[no-untyped-call]


def _save_often(installed: Path, settings: Path) -> None:
    """Copy the installed defaults and add ours. A reloaded page has the panel only if it was saved."""
    if installed.is_dir():
        shutil.copytree(installed, settings, dirs_exist_ok=True)
    ours = {"@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": AUTOSAVE_SECONDS}}
    write_file(settings / "overrides.d" / "toolmatrix.json", json.dumps(ours))


def copy_notebooks(folder: Path) -> list[str]:
    """Copy the notebooks that the folder lacks. One that is there may hold the user's edits."""
    missing = [path for path in sorted(shipped(FOLDER).glob("*.ipynb")) if not (folder / path.name).exists()]
    for path in missing:
        write_file(folder / path.name, path.read_bytes())
    return [path.name for path in missing]
