"""Assembles, validates, optimises, links and runs SPIR-V.

A module is given as `bytes`, as assembly text in a `str`, or as a `pathlib.Path`. Keywords are named after
the flags of the `spirel` command. Bad input raises `Error`.
"""

from spirel._arrays import Outputs
from spirel._command import command_path
from spirel._errors import Diagnostic, Error, InternalError, SpirelWarning
from spirel._native import (
    VERSION,
    Verdict,
    assemble,
    compile,
    disassemble,
    equiv,
    link,
    needs,
    optimize,
    reflect,
    run,
    validate,
)

__version__: str = VERSION

__all__ = [
    "Diagnostic",
    "Error",
    "InternalError",
    "Outputs",
    "SpirelWarning",
    "Verdict",
    "assemble",
    "command_path",
    "compile",
    "disassemble",
    "equiv",
    "link",
    "needs",
    "optimize",
    "reflect",
    "run",
    "validate",
]
