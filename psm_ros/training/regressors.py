"""Stage one of two-stage regression, by any estimator in the style of scikit-learn."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from torch import Tensor

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError


def fit_regressor(regressor: Any, inputs: Tensor, targets: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from inputs to expected targets. A classifier serves where those are one-hot."""
    fit = _classifier if hasattr(regressor, "predict_proba") else _regressor
    predict = fit(regressor, inputs.cpu().numpy(), targets.cpu().numpy())

    def denoise(at: Tensor) -> Tensor:
        found = np.reshape(predict(at.cpu().numpy()), (len(at), targets.shape[1]))
        if not np.isfinite(found).all():
            raise InputError(f"the regressor {type(regressor).__name__} predicted NaN or infinity")
        return at.new_tensor(found)

    return denoise


def _regressor(regressor: Any, x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    if y.shape[1] > 1:
        with suppress(ValueError):  # how scikit-learn says that it takes one target at a time
            return _fitted(regressor, x, y).predict
    each = [_fitted(regressor, x, column) for column in y.T]
    return lambda at: np.stack([one.predict(at) for one in each], 1)


def _classifier(classifier: Any, x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    labels = y.argmax(1)
    indicators = np.eye(y.shape[1])
    if not np.array_equal(indicators[labels], y):
        raise InputError(
            f"{type(classifier).__name__} is a classifier, which serves only an hmm; "
            "give a regressor"
        )
    if (labels == labels[0]).all():
        return lambda at: y[:1].repeat(len(at), 0)
    fitted = _fitted(classifier, x, labels)
    return lambda at: fitted.predict_proba(at) @ indicators[np.unique(labels)]


def _fitted(estimator: Any, x: Floats, y: Floats | Integers) -> Any:
    estimator = copy.deepcopy(estimator)
    estimator.fit(x, y)
    return estimator
