"""Runs the examples of `docs/python.md`."""

import re
import subprocess
import sys

import pytest
from samples import PARTICLES, ROOT

import spirel

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)


def test_the_manual_shows_pytest():
    assert any("def test_" in example for example in EXAMPLES)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_works(example, tmp_path):
    (tmp_path / "particles.spv").write_bytes(spirel.assemble(PARTICLES))
    (tmp_path / "example.py").write_text(example, "utf-8")
    runner = ["-m", "pytest"] if "def test_" in example else []
    assert subprocess.check_output([sys.executable, *runner, "example.py"], cwd=tmp_path)
