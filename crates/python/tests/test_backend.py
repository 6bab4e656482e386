"""The backend that builds the wheel."""

import os
import subprocess
import sys

import pytest
from samples import ROOT


@pytest.mark.parametrize("hook", ["prepare_metadata_for_build_wheel", "build_wheel", "build_sdist"])
def test_without_rust_every_hook_says_so(hook, tmp_path):
    pytest.importorskip("maturin")
    command = [sys.executable, "-B", "-c", f"import spirel_backend; spirel_backend.{hook}({str(tmp_path)!r})"]
    env = {**os.environ, "PATH": str(tmp_path), "PYTHONPATH": str(ROOT / "crates/python/backend")}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Building Spirel needs Rust")
