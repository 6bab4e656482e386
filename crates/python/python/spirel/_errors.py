"""Errors and warnings. The native module makes them through `error_of` and `warn`."""

from __future__ import annotations

import json
import warnings
from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One problem, with the fields that `spirel val --json` gives."""

    code: str
    """The stable name of this kind of problem, such as `bad-magic`."""
    message: str
    """What is wrong. The wording may change."""
    help: str | None
    """What to do about it."""
    notes: tuple[str, ...]
    """Its details, such as each need that a target cannot meet."""
    vuid: str | None
    """The Vulkan rule that is broken."""
    file: str | None
    """The path, or a name such as `<module>` for contents."""
    line: int | None
    """From 1. For a binary, it is the line of the disassembly."""
    word: int | None
    """The position of the instruction's first word."""
    instruction: str | None
    """The text at fault."""
    function: str | None
    """The function that holds it."""
    source: str | None
    """Where it came from, as `FILE:LINE`, if the module has debug information."""


class Error(Exception):
    """Bad input, or a job that failed. As a string, it is what the command would print."""

    diagnostics: tuple[Diagnostic, ...]
    """The problems, of which there is at least one."""

    @property
    def code(self) -> str:
        """The code of the first problem."""
        return self.diagnostics[0].code


class InternalError(Error):
    """A bug in Spirel, and no fault of the input."""


class SpirelWarning(UserWarning):
    """Something that a call could not do, and went on without."""


# Tracebacks then show the public names.
for _public in (Diagnostic, Error, InternalError, SpirelWarning):
    _public.__module__ = "spirel"


def error_of(report: str, json_lines: str, is_internal: bool) -> Error:
    error = (InternalError if is_internal else Error)(report.rstrip("\n"))
    # Only a line feed ends a line: a name may hold what else `splitlines` would split at.
    objects = map(json.loads, json_lines.rstrip("\n").split("\n"))
    error.diagnostics = tuple(Diagnostic(**{**it, "notes": tuple(it.get("notes", ()))}) for it in objects)
    return error


def warn(sentence: str) -> None:
    warnings.warn(sentence, SpirelWarning, stacklevel=2)
