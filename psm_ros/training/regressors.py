"""Stage one by any estimator in the style of scikit-learn."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError


def fit_regressor(regressor: Any, inputs: Tensor, targets: Tensor) -> Callable[[Tensor], Tensor]:
    """Fits copies of it. A classifier serves where the targets are indicators."""
    x, y = inputs.cpu().numpy(), targets.cpu().numpy()
    fit = _classifier if hasattr(regressor, "predict_proba") else _regressor
    predict = fit(regressor, x, y)

    def denoise(at: Tensor) -> Tensor:
        found = np.reshape(predict(at.cpu().numpy()), (len(at), y.shape[1]))
        if not np.isfinite(found).all():
            raise InputError(f"the regressor {type(regressor).__name__} predicted NaN or infinity")
        return at.new_tensor(found)

    return denoise


def _regressor(regressor: Any, x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    if y.shape[1] > 1:
        try:
            return _fitted(regressor, x, y).predict
        except ValueError:  # how scikit-learn says that it takes one target at a time
            pass
    each = [_fitted(regressor, x, column) for column in y.T]
    return lambda at: np.stack([one.predict(at) for one in each], 1)


def _classifier(classifier: Any, x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    labels, indicators = y.argmax(1), np.eye(y.shape[1])
    if not np.array_equal(indicators[labels], y):
        raise InputError(
            f"{type(classifier).__name__} is a classifier, which serves only an hmm; "
            "give a regressor"
        )
    if (labels == labels[0]).all():
        return lambda at: y[:1].repeat(len(at), 0)
    fitted = _fitted(classifier, x, labels)
    return lambda at: fitted.predict_proba(at) @ indicators[np.unique(labels)]


def _fitted(estimator: Any, x: Floats, y: Any) -> Any:
    estimator = copy.deepcopy(estimator)
    estimator.fit(x, y)
    return estimator
