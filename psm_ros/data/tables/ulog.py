"""Reads PX4's ULog files with pyulog."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from psm_ros.core.errors import InputError
from psm_ros.data.tables.log import Clock, Log


def read_ulog(path: Path, notes: list[str]) -> list[Log]:
    """A log for each topic. Further instances of one are `/name_1` and so on."""
    try:
        from pyulog import ULog
    except ImportError as error:
        raise InputError(f"to read {path}, install the extra 'ulog': pip install pyulog") from error
    try:
        with redirect_stdout(io.StringIO()):  # it prints what it finds damaged
            file = ULog(str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # it has no class of its own for damaged bytes
        raise InputError(f"{path} is corrupt or no ULog file: {error}") from error
    if file.file_corruption:
        notes.append(f"{path} is damaged. The messages that are whole were read.")
    logs = []
    for found in file.data_list:
        columns = {name: np.array(values, np.float64) for name, values in found.data.items()}
        for values in columns.values():
            values[np.isinf(values)] = np.nan
        clock = Clock("timestamp", columns.pop("timestamp"), 1e3)
        topic = f"/{found.name}" + (f"_{found.multi_id}" if found.multi_id else "")
        logs.append(Log(str(path), clock, columns, {}, {}, {}, topic))
    return logs
