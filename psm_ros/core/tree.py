"""Nested named tuples of arrays, which is how parameters and states are held."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_type_hints

Tree = TypeVar("Tree")


def leaves(tree: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays in `tree`, by dotted name."""
    if not isinstance(tree, tuple):
        return {prefix[:-1]: tree}
    found: dict[str, Any] = {}
    for name, branch in zip(tree._fields, tree, strict=True):  # type: ignore[attr-defined]
        found |= leaves(branch, f"{prefix}{name}.")
    return found


def replace(tree: Tree, arrays: Mapping[str, Any], prefix: str = "") -> Tree:
    """A copy of `tree` in which the named leaves are `arrays`."""
    node: Any = tree
    if not isinstance(tree, tuple):
        return arrays.get(prefix[:-1], node)
    return node._make(replace(getattr(node, n), arrays, f"{prefix}{n}.") for n in node._fields)


def apply(function: Callable[[Any], Any], tree: Tree) -> Tree:
    return replace(tree, {name: function(leaf) for name, leaf in leaves(tree).items()})


def build(layout: type[Tree], arrays: Mapping[str, Any], prefix: str = "", **layouts: type) -> Tree:
    """The inverse of `leaves`, following the annotations of `layout`, or `layouts` by name."""
    if not hasattr(layout, "_fields"):
        return arrays[prefix[:-1]]
    hints = get_type_hints(layout) | layouts
    return layout(*(build(branch, arrays, f"{prefix}{name}.") for name, branch in hints.items()))
