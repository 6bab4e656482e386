"""Finds the `spirel` command that was installed with this package."""

from pathlib import Path


def command_path() -> Path:
    """The `spirel` command of this package, whether or not it is on `PATH`."""
    # Importing this takes longer than all the rest of the package.
    from importlib import metadata

    package = metadata.distribution("spirel")
    for file in package.files or []:
        if file.name in ("spirel", "spirel.exe") and Path(str(file.locate())).is_file():
            return Path(str(file.locate())).resolve()
    # `pip install --target` moves it, and leaves the record as it was.
    for name in ("bin/spirel", "bin/spirel.exe"):
        if (moved := Path(str(package.locate_file(name)))).is_file():
            return moved
    raise FileNotFoundError("the spirel command is missing from this installation: install the package again")
