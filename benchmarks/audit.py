"""The time that `toolmatrix audit` takes on three aliases, with its imports and its report.

It audits our gateway, and with --litellm also LiteLLM's proxy, which is installed on first use.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from litellm_proxy import litellm, process_id
from local_servers import free_port

from toolmatrix.audit import audit_config
from toolmatrix.config import Config, make_model
from toolmatrix.gateway import Gateway

ROUTES = {"audit-openai": "openai-chat", "audit-anthropic": "anthropic", "audit-gemini": "gemini"}
PORT = free_port()


def measure(name, url, key, gateway):
    client = {"dialect": "openai-chat", "base_url": url, "api_key_env": "GATEWAY_KEY"}
    command = [sys.executable, "-m", "toolmatrix", "audit", "--upstream-port", str(PORT)]
    command += ["-m", ",".join(ROUTES)]
    with tempfile.TemporaryDirectory() as folder:
        config = {"models": {route: client | {"model": route} for route in ROUTES}}
        Path(folder, "toolmatrix.yaml").write_text(json.dumps(config), encoding="utf-8")
        start, ours, theirs = time.perf_counter(), sum(os.times()[2:4]), sum(gateway.cpu_times()[:2])
        done = subprocess.run(command, cwd=folder, env=os.environ | {"GATEWAY_KEY": key}, capture_output=True)
        wall = time.perf_counter() - start
        assert done.returncode in (0, 1) and Path(folder, "results/report.html").exists(), done
    ours, theirs = sum(os.times()[2:4]) - ours, sum(gateway.cpu_times()[:2]) - theirs
    print(f"{name}: {wall:.1f} s. CPU: audit {ours:.1f} s, gateway {theirs:.1f} s. Exit {done.returncode}.")


if __name__ == "__main__":
    upstream = {"model": "any", "base_url": f"http://127.0.0.1:{PORT}/v1"}
    models = {route: make_model(route, dialect=dialect, **upstream) for route, dialect in ROUTES.items()}
    with Gateway(Config(models)) as ours:
        measure("toolmatrix gateway", ours.url, ours.key, psutil.Process())
    if "--litellm" in sys.argv:
        key = os.environ["LITELLM_MASTER_KEY"] = f"sk-{secrets.token_hex(32)}"
        with litellm(audit_config(PORT)) as url:
            measure("LiteLLM", url, key, psutil.Process(process_id(url)))
