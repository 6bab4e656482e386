"""Carries NumPy arrays to and from the native module, which lays them out as the shader wants them.

NumPy is imported only once it is needed, as that takes longer than most calls.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from spirel._errors import Error

# NumPy's letter for the kind of element, the bytes in one, the shape, and the dense little-endian bytes.
_Array = tuple[str, int, Sequence[int], bytes]
_Path = tuple[str, ...]


def flatten(inputs: Mapping[str, Any]) -> Iterator[tuple[str, _Path, _Array]]:
    """The name of each input, the path of each of its members, and the member's values."""
    for name, value in inputs.items():
        # A view of wider numbers is an array like any other.
        if isinstance(value, (bytes, bytearray, memoryview)) and memoryview(value).format == "B":
            yield name, (), ("V", 1, (), bytes(value))
            continue
        members = _members(value, (name,))
        if not members:
            raise ValueError(f"the input `{name}` has no members: give at least one")
        for path, array in members.items():
            dense = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes(order="C")
            yield name, path[1:], (array.dtype.kind, array.itemsize, array.shape, dense)


def _members(value: Any, path: _Path) -> dict[_Path, Any]:
    """One array of numbers for each path into dicts, lists of dicts and structured arrays."""
    import numpy as np

    label = f"the input `{'.'.join(map(str, path))}`"
    if isinstance(value, Mapping):
        parts = [_members(part, (*path, str(name))) for name, part in value.items()]
        return {inner: array for part in parts for inner, array in part.items()}
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], Mapping):
        parts = [_members(element, path) for element in value]
        if any(part.keys() != parts[0].keys() for part in parts):
            raise ValueError(f"the elements of {label} must all have the same members")
        return {inner: _members([part[inner] for part in parts], inner)[inner] for inner in parts[0]}
    if _has_masked(value):
        raise TypeError(f"{label} has masked values: fill them first")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{label} is no array: {error}") from None
    # NumPy makes floats of a list that has integers both below and above 2**63.
    if isinstance(value, (list, tuple)) and array.dtype == float and (array >= 2.0**63).any():
        exact = np.array(value, object)
        if all(np.asarray(number).dtype.kind in "iu" and number >= 0 for number in exact.flat):
            array = exact.astype(np.uint64)
    if array.dtype.names is not None:
        return _members({name: array[name] for name in array.dtype.names}, path)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise TypeError(f"{label} holds {array.dtype}, and a shader takes only bools, integers and floats")
    return {path: array}


def _has_masked(value: Any) -> bool:
    """Whether a number is masked, in any list or field. NumPy would take what lies under the mask."""
    import numpy as np

    pending = [value]
    seen: dict[int, object] = {}
    while pending:
        part = pending.pop()
        if isinstance(part, np.ma.MaskedArray):
            # The mask of a structured array has a byte for each number too.
            if b"\1" in np.ma.getmaskarray(part).tobytes():
                return True
        elif isinstance(part, Sequence) and not isinstance(part, (str, memoryview)) and id(part) not in seen:
            seen[id(part)] = part  # A list may hold itself.
            pending.extend(it for it in part if not isinstance(it, (int, float)))
    return False


class _Finished(Protocol):
    def names(self) -> list[str]: ...
    def printed(self) -> list[str]: ...
    def members(self, name: str, undefined: bool) -> list[tuple[list[str], _Array]]: ...
    def text(self) -> str: ...
    def json(self) -> str: ...
    def job(self) -> str: ...


class Outputs(Mapping[str, Any]):
    """What `run` gives: the outputs, and the buffers and images that it could write.

    Each is found by its name, or by a key such as `buffer 0.1`. It is an array, or for a structure a dict of
    them. As a string, the whole is what `spirel run` prints.
    """

    __module__ = "spirel"

    def __init__(self, finished: _Finished) -> None:
        self._finished = finished
        self._names = finished.names()
        self._read: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            self._read[name] = self._result(name, undefined=False)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __str__(self) -> str:
        return self._finished.text()

    def __repr__(self) -> str:
        return f"<Outputs: {', '.join(self._names)}>"

    def undefined(self, name: str) -> Any:
        """In the shape of `self[name]`, whether each value was never written, or its fragment discarded."""
        return self._result(name, undefined=True)

    @property
    def printed(self) -> list[str]:
        """What each call of `printf` printed."""
        return self._finished.printed()

    @property
    def emitted(self) -> list[dict[str, Any]]:
        """The emitted vertices, traced rays and the like, as in `spirel run --json`."""
        return list(json.loads(self._finished.json())["emitted"])

    @property
    def job(self) -> str:
        """The text of a job file that has all the inputs, generated ones too."""
        return self._finished.job()

    def _result(self, name: str, undefined: bool) -> Any:
        import numpy as np

        try:
            members = self._finished.members(name, undefined)
        except Error as error:
            if error.code != "bad-job":
                raise
            raise KeyError(f"{name!r} is not among the results {self._names}") from None
        if len({tuple(path) for path, _ in members}) < len(members):
            raise ValueError(f"members of `{name}` share a name: strip the names, and they go by position")
        whole: dict[str, Any] = {}
        for path, (kind, size, shape, dense) in members:
            *outer, last = name, *path
            holder = whole
            for step in outer:
                holder = holder.setdefault(step, {})
            holder[last] = np.frombuffer(dense, f"<{kind}{size}").reshape(shape).copy()
        return whole.get(name, {})
