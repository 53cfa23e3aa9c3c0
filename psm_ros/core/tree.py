"""Nested named tuples of arrays, which is how parameters and states are held."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Any, get_args, get_type_hints


def leaves(tree: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays in `tree`, by dotted name."""
    if not isinstance(tree, tuple):
        return {prefix[:-1]: tree}
    found: dict[str, Any] = {}
    for name, branch in zip(tree._fields, tree, strict=True):  # type: ignore[attr-defined]
        found |= leaves(branch, f"{prefix}{name}.")
    return found


def pairs(tree: Any, other: Any) -> Iterator[tuple[Any, Any]]:
    return zip(leaves(tree).values(), leaves(other).values(), strict=True)


def replace[Tree](tree: Tree, arrays: Mapping[str, Any], prefix: str = "") -> Tree:
    """A copy of `tree` in which the named leaves are `arrays`."""
    node: Any = tree
    if not isinstance(tree, tuple):
        return arrays.get(prefix[:-1], node)
    return node._make(replace(getattr(node, n), arrays, f"{prefix}{n}.") for n in node._fields)


def apply[Tree](function: Callable[[Any], Any], tree: Tree) -> Tree:
    return replace(tree, {name: function(leaf) for name, leaf in leaves(tree).items()})


def build(layout: Any, arrays: Mapping[str, Any], prefix: str = "", **layouts: Any) -> Any:
    """The inverse of `leaves`, following the annotations of `layout`, or `layouts` by name.

    Of a union of layouts, it takes the first whose arrays are there.
    """
    *others, layout = get_args(layout) if isinstance(layout, UnionType) else [layout]
    for other in others:
        with suppress(KeyError):
            return build(other, arrays, prefix)
    if not hasattr(layout, "_fields"):
        return arrays[prefix[:-1]]
    hints = get_type_hints(layout) | layouts
    return layout(*(build(hints.get(n), arrays, f"{prefix}{n}.") for n in layout._fields))
