"""Checks that the arrays of a stored model fit together.

Compiled code does not check its indices, so a file is checked before it runs. Each part of a model
has a method `check_shapes`. There, a shape is a tuple of sizes, each a number or a name. A name
takes its value from the file's layout, or else where it is first met, and has it everywhere.
"""

from typing import Any

from psm_ros.core.errors import InputError, check_whole

type Sizes = dict[str, int]


class Shapes:
    """The checks of one part. All parts of a model share `sizes`."""

    def __init__(self, part: Any, sizes: Sizes, prefix: str = "") -> None:
        self._part = part
        self._sizes = sizes
        self._prefix = prefix

    def __getitem__(self, name: str) -> int:
        return self._sizes[name]

    def own(self, name: str) -> str:
        """The name of a size that belongs to this part alone."""
        return self._prefix + name

    def require(self, **shapes: tuple[int | str, ...]) -> None:
        """Each keyword is one of the part's arrays."""
        for field, shape in shapes.items():
            name = self._prefix + field
            found = getattr(self._part, field).shape
            if len(found) != len(shape):
                raise InputError(f"'{name}' has shape {found}, and needs {len(shape)} axes")
            wanted = tuple(
                self._sizes.setdefault(size, actual) if isinstance(size, str) else size
                for size, actual in zip(shape, found, strict=True)
            )
            if found != wanted:
                raise InputError(f"'{name}' has shape {found}, and needs {wanted}")

    def vectors(self, size: int | str, *fields: str) -> None:
        self.require(**dict.fromkeys(fields, (size,)))

    def between(self, field: str, least: int, most: int) -> None:
        """For a field that is a whole number."""
        check_whole(f"'{self.own(field)}'", getattr(self._part, field), least, most)

    def at_most(self, name: str, most: int) -> None:
        check_whole(f"the size '{name}'", self[name], 1, most)

    def factor(self, name: str, field: str, other: int) -> int:
        """The size `name`, where an array's last axis is the product of it and `other`."""
        length = (0, *getattr(self._part, field).shape)[-1]
        return self._sizes.setdefault(self.own(name), length // max(other, 1))

    def check(self, field: str, *sizes: Any) -> Any:
        """Check the part in this field, and return what its method does."""
        return getattr(self._part, field).check_shapes(self.within(field), *sizes)

    def within(self, field: str) -> "Shapes":
        return Shapes(getattr(self._part, field), self._sizes, f"{self._prefix}{field}.")
