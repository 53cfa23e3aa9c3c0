"""Nested named tuples, which is how parameters and states are held.

Their leaves are arrays, and whole numbers for the sizes that no array's shape gives. A leaf is
known by its dotted name, such as `filter.initial`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Any, get_args, get_type_hints


def flat(tree: Any, prefix: str = "") -> dict[str, Any]:
    """All the leaves, by name."""
    if not isinstance(tree, tuple):
        return {prefix[:-1]: tree}
    found: dict[str, Any] = {}
    for name, branch in zip(tree._fields, tree, strict=True):  # type: ignore[attr-defined]
        found |= flat(branch, f"{prefix}{name}.")
    return found


def leaves(tree: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays, by name."""
    return {name: leaf for name, leaf in flat(tree, prefix).items() if not isinstance(leaf, int)}


def pairs(tree: Any, other: Any) -> Iterator[tuple[Any, Any]]:
    return zip(leaves(tree).values(), leaves(other).values(), strict=True)


def replace[Tree](tree: Tree, arrays: Mapping[str, Any], prefix: str = "") -> Tree:
    """A copy of `tree` in which the named leaves are `arrays`."""
    node: Any = tree
    if not isinstance(tree, tuple):
        return arrays.get(prefix[:-1], node)
    return node._make(replace(getattr(node, n), arrays, f"{prefix}{n}.") for n in node._fields)


def apply[Tree](function: Callable[[Any], Any], tree: Tree) -> Tree:
    """A copy of `tree` with the function applied to each array."""
    return replace(tree, {name: function(leaf) for name, leaf in leaves(tree).items()})


def build(cls: Any, named: Mapping[str, Any], prefix: str = "", **classes: Any) -> Any:
    """The inverse of `flat`. A field's class is its annotation, unless `classes` names another.

    Of a union of classes, it takes the first whose leaves are there.
    """
    *others, cls = get_args(cls) if isinstance(cls, UnionType) else [cls]
    for other in others:
        with suppress(KeyError):
            return build(other, named, prefix)
    if not hasattr(cls, "_fields"):
        return named[prefix[:-1]]
    hints = get_type_hints(cls) | classes
    return cls(*(build(hints.get(n), named, f"{prefix}{n}.") for n in cls._fields))
