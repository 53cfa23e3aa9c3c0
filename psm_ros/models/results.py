"""What a live filter gives: a mean and a standard deviation, which can also be had by name."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from psm_ros.core.columns import index_of
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError


class _Pair(NamedTuple):
    mean: Floats
    std: Floats


class _Named(_Pair):
    names: Sequence[str] = ()  # of the last axis

    @classmethod
    def of(cls, mean: Floats, std: Floats, names: Sequence[str]) -> Self:
        pair = tuple.__new__(cls, (mean, std))
        pair.names = names
        return pair

    def __getitem__(self, key: Any) -> Any:
        """By a name, the mean and the standard deviation of that column alone."""
        if not isinstance(key, str):
            return super().__getitem__(key)
        column = index_of(key, self.names)
        return type(self)(self.mean[..., column], self.std[..., column])

    def to_frame(self) -> Any:
        """A DataFrame in which `["mean"]` and `["std"]` each have a column for every name."""
        import pandas as pd

        if self.mean.ndim > 2:
            raise InputError("a DataFrame holds one plan of one stream; take the others by name")
        parts = (pd.DataFrame(np.atleast_2d(part), columns=self.names or None) for part in self)
        return pd.concat(parts, axis=1, keys=self._fields)


class Prediction(_Named):
    """`mean` and `std`, both of shape (steps, observations), in the data's units."""

    @classmethod
    def of(
        cls, mean: Floats, std: Floats | Callable[[], Floats], names: Sequence[str]
    ) -> "Prediction":
        """A function in place of `std` is called only once that is read."""
        prediction = tuple.__new__(_Deferred if callable(std) else cls, (mean, std))
        prediction.names = names
        return prediction


class _Deferred(Prediction):
    @cached_property
    def _whole(self) -> Prediction:
        make: Any = tuple.__getitem__(self, 1)
        return Prediction.of(self.mean, make(), self.names)

    @property
    def std(self) -> Floats:
        return self._whole.std

    def __getitem__(self, key: Any) -> Any:
        return self.mean if key == 0 else self._whole[key]

    def __iter__(self) -> Iterator[Floats]:
        return iter(self._whole)

    def __repr__(self) -> str:
        return repr(self._whole)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prediction.of, (*self, self.names)


class Estimate(_Named):
    """`mean` and `std`, both of shape (targets,), in the data's units."""


class Jacobians(NamedTuple):
    """A prediction's `mean`, (steps, observations), and the derivatives of each of its entries."""

    mean: Floats
    by_state: Floats  # (steps, observations, entries of the filter's `state`)
    by_actions: Floats  # (steps, observations, steps, actions)
