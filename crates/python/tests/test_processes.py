"""Threads, Ctrl-C, and the command that the wheel holds."""

import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from pathlib import Path

import pytest
from samples import SCALE

import spirel

SPIN = SCALE.read_text().replace(
    "OpReturn\n",
    "OpBranch %head %head = OpLabel OpLoopMerge %end %head None OpBranch %head %end = OpLabel OpReturn\n",
)
ENDLESS = 2**63

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's signals")


def lavapipe():
    listed = subprocess.run([spirel.command_path(), "devices"], capture_output=True, text=True).stdout
    if "llvmpipe" not in listed:
        assert os.environ.get("SPIREL_REQUIRE_PEERS") != "1", listed
        pytest.skip("there is no lavapipe")
    return "vulkan:llvmpipe"


@pytest.fixture(autouse=True)
def hear_ctrl_c():
    """A shell has its background jobs ignore the signal."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def interrupt(call):
    """A Python thread raises the signal, so that also needs the call to have released the GIL."""
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()


@pytest.mark.parametrize(
    "call",
    [
        lambda: spirel.run(SPIN, {"data": [1]}, max_steps=ENDLESS),
        lambda: spirel.equiv(SPIN, SPIN, effort=60_000),
    ],
)
def test_ctrl_c_stops_the_work(call):
    interrupt(call)
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.005:
            return
    pytest.fail("the work goes on")


@on_unix
@pytest.mark.parametrize(
    "name", ["assemble", "disassemble", "validate", "optimize", "link", "reflect", "needs", "compile", "run"]
)
def test_every_function_hears_ctrl_c(name, tmp_path):
    pipe = tmp_path / "never written"
    os.mkfifo(pipe)
    interrupt(lambda: getattr(spirel, name)(pipe))
    pipe.write_bytes(b"")


def test_the_command_is_installed_beside_python():
    assert spirel.command_path().parent == Path(sysconfig.get_path("scripts")).resolve()
    for command in ([spirel.command_path()], [sys.executable, "-m", "spirel"]):
        assert subprocess.check_output([*command, "--version"], text=True).split()[1] == spirel.__version__
        data = spirel.assemble(SCALE)
        assert subprocess.check_output([*command, "as", "-o", "-"], input=data) == data
        assert subprocess.run([*command, "equiv", "absent", "absent"], capture_output=True).returncode == 3


def test_the_command_stands_in_for_spirv_tools(tmp_path):
    subprocess.run([spirel.command_path(), "install-links", tmp_path], check=True)
    optimized = subprocess.check_output(
        [tmp_path / "spirv-opt", "-O", "-", "-o", "-"], input=spirel.assemble(SCALE)
    )
    assert optimized == spirel.optimize(SCALE, "-O")


def test_a_driver_runs_in_the_command(monkeypatch):
    device = lavapipe()
    monkeypatch.setenv("PATH", "")
    assert spirel.run(SCALE, {"data": [1, 2]}, size=2, device=device, timeout=60)["data"].tolist() == [3, 6]
    assert not spirel.equiv(SCALE, SCALE.read_text().replace("OpFDiv", "OpFAdd"), device=device)
    subprocess.run([spirel.command_path(), "run", SCALE, "--device", device], check=True)
    for call, modules in [(spirel.run, [SCALE]), (spirel.equiv, [SCALE, SCALE])]:
        with pytest.raises(spirel.Error, match="cannot be given subgroups of 1"):
            call(*modules, device=device, subgroup_size=1)


def test_a_missing_device_is_an_error():
    with pytest.raises(spirel.Error) as caught:
        spirel.run(SCALE, device="vulkan:no such device")
    assert caught.value.code == "no-device"


@on_unix
def test_ctrl_c_ends_a_driver_that_hangs(monkeypatch, tmp_path):
    driver = tmp_path / "driver"
    driver.write_text('#!/bin/sh\necho $$ > "$0.pid"\nkill -INT $PPID\nexec sleep 60\n')
    driver.chmod(0o755)
    monkeypatch.setattr("spirel._command.command_path", lambda: driver)
    with pytest.raises(KeyboardInterrupt):
        spirel.run(SCALE, device="vulkan")
    child = int(driver.with_suffix(".pid").read_text())
    for _ in range(100):
        try:
            os.kill(child, 0)
        except ProcessLookupError:
            return
        time.sleep(0.1)
    pytest.fail("the driver lives on")


@on_unix
def test_ctrl_c_ends_the_command_as_a_shell_expects(tmp_path):
    pipe = tmp_path / "module"
    os.mkfifo(pipe)
    args = [sys.executable, "-m", "spirel", "run", pipe, "--max-steps", str(ENDLESS), "--size", "1"]
    with subprocess.Popen(args, stderr=subprocess.PIPE) as command:
        pipe.write_text(SPIN)
        command.send_signal(signal.SIGINT)
        assert (command.communicate(timeout=30)[1], command.returncode) == (b"", -signal.SIGINT)
