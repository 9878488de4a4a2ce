"""Arrays that grow by a row at a time, and choosing the best rows of one."""

from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

T = TypeVar("T", bound=np.generic)


class Column(Generic[T]):
    """An array with room to spare, so that adding a row costs the same at any size."""

    def __init__(self, dtype: type[T], width: int | None = None) -> None:
        self._room: NDArray[T] = np.empty((4,) if width is None else (4, width), dtype)
        self.size = 0

    @property
    def values(self) -> NDArray[T]:
        return self._room[: self.size]

    @property
    def nbytes(self) -> int:
        return self._room.nbytes

    def set(self, row: int, value: Any) -> None:
        """Replace a row, or add one if `row` is the size."""
        if row == self.size:
            self._grow(1)
        self._room[row] = value

    def extend(self, values: NDArray[Any]) -> None:
        start = self.size
        self._grow(len(values))
        self._room[start : self.size] = values

    def _grow(self, rows: int) -> None:
        if self.size + rows > len(self._room):
            room = np.empty(((self.size + rows) * 3 // 2, *self._room.shape[1:]), self._room.dtype)
            room[: self.size] = self.values
            self._room = room
        self.size += rows


class Labels:
    """A column of strings, held as numbers."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {"": 0}
        self.column = Column(np.intp)

    @property
    def values(self) -> Rows:
        return self.column.values

    def number(self, label: str) -> int:
        return self.numbers.setdefault(label, len(self.numbers))

    def set(self, row: int, label: str) -> None:
        self.column.set(row, self.number(label))

    def extend(self, labels: list[str]) -> None:
        self.column.extend(np.array([self.number(label) for label in labels], np.intp))

    def equals(self, label: str) -> Mask:
        same: Mask = self.values == self.numbers.get(label, -1)
        return same


def json_label(value: Any) -> str:
    """The same for values that are equal as JSON: 1 is 1.0, and neither is "1" or true."""
    if isinstance(value, dict):
        return repr(sorted((key, json_label(each)) for key, each in value.items()))
    if isinstance(value, list):
        return repr(("list", *map(json_label, value)))
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def highest(values: NDArray[Any], count: int, tiebreak: NDArray[Any]) -> Rows:
    """Where the `count` highest values are, in no order. The higher `tiebreak` settles a tie."""
    if len(values) <= count:
        return np.arange(len(values))
    last = np.partition(values, -count)[-count]
    chosen = np.flatnonzero(values >= last)
    if len(chosen) == count:
        return chosen
    is_tied = values[chosen] == last
    above, tied = chosen[~is_tied], chosen[is_tied]
    room = count - len(above)
    return np.concatenate([above, tied[np.argpartition(tiebreak[tied], -room)[-room:]]])
