"""Simulated robots. Their simulators are optional, so each is imported only when it is used."""

import sys
from importlib import import_module
from typing import Any

from psm_ros.core.errors import InputError


def import_simulator(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"{sys.executable} cannot import {name}; install psm_ros with its extra 'sim'"
        ) from error
