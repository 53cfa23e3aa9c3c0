"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input was refused. The message names the cause and needs no traceback."""


def unknown(what: str, name: str, choices: Iterable[str], most: int = 20) -> str:
    """Say that `name` is no valid `what`, with the nearest choice and the first `most` of them."""
    valid = list(choices)
    nearest = get_close_matches(name, valid, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = ", ".join(valid[:most]) + (", ..." if len(valid) > most else "")
    return f"unknown {what} '{name}'.{hint} Choices: {listed or 'none'}."


def check_whole(name: str, value: int, low: int, high: int) -> None:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
