"""Builds the wheel with maturin, and puts the `spirel` command into it.

Maturin packs a module or a program, and not both. A Python script could stand in for the program, but
starting Python takes many times as long as optimising a shader. So Cargo builds the real one first, into the
folder whose files maturin adds to the wheel.

It takes two settings, as in `pip wheel . --config-settings profile=dev`:

- `profile`: Cargo's profile, in place of the one in `pyproject.toml`.
- `command`: a `spirel` of this source that is built already.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Optional

import maturin

Settings = Optional[Mapping[str, Any]]


def _build_command(profile: str) -> Path:
    # With the module's package selected too, what they share gets the same features, and is compiled once.
    packages = ["--package=spirel-cli", "--package=spirel-python", "--features=spirel-python/bindings"]
    flags = ["--bin=spirel", f"--profile={profile}", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(["cargo", "build", *packages, *flags]).splitlines()
    return next(Path(path) for line in messages if (path := json.loads(line).get("executable")))


@contextmanager
def _data_folder() -> Iterator[Path]:
    """Every hook starts here."""
    if shutil.which("cargo") is None:
        sys.exit("Building Spirel needs Rust, and there is no cargo on PATH: see https://rustup.rs")
    folder = Path(maturin.get_config()["data"])
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "scripts").mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def _with_command(settings: Settings) -> Iterator[Settings]:
    """Stages the command, and gives the settings for maturin."""
    settings = settings or {}
    profile = settings.get("profile", maturin.get_config()["profile"])
    with _data_folder() as folder:
        shutil.copy(settings.get("command") or _build_command(profile), folder / "scripts")
        yield {"maturin.build-args": [f"--profile={profile}", *maturin.get_maturin_pep517_args(settings)]}


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _with_command(config_settings) as settings:
        return maturin.build_wheel(wheel_directory, settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _with_command(config_settings) as settings:
        return maturin.build_editable(wheel_directory, settings, metadata_directory)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    with _data_folder():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _data_folder():
        return maturin.build_sdist(sdist_directory, config_settings)
