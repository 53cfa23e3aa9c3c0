"""A lagging motor, and writers of the logs that people keep of such things."""

import json
import struct

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from psm_ros.data.frames import all_episodes
from psm_ros.workflows.survey import survey

STEPS = 1000
TIME = np.arange(STEPS) / 20


def motor(seed=0, steps=STEPS, hold=8):
    """A row's command, and the speed that was measured just before it."""
    random = np.random.default_rng(seed)
    holds = random.integers(hold // 2, 2 * hold, steps)
    command = np.repeat(random.uniform(-1, 1, steps), holds)[:steps]
    return command, lfilter([0, 0.25], [1, -0.75], command) + random.normal(0, 0.01, steps)


def write_csv(path, **columns):
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def read(*paths, spec=None):
    """The survey, and the episodes."""
    found = survey(paths, spec)
    return found, all_episodes(found.recordings, found.spec)


def write_ulog(path, topics):
    """`topics` gives each one's times in µs and its fields, of which a table is an array."""

    def record(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    formats, adds, rows = [], [], []
    for number, (name, (times, fields)) in enumerate(topics.items()):
        kinds = [f"float{f'[{x.shape[1]}]' if x.ndim > 1 else ''} {f};" for f, x in fields.items()]
        formats.append(record("F", f"{name}:uint64_t timestamp;{''.join(kinds)}".encode()))
        adds.append(record("A", struct.pack("<BH", 0, number) + name.encode()))
        table = np.column_stack(list(fields.values())).astype("<f4")
        for time, row in zip(times, table, strict=True):
            rows.append((time, record("D", struct.pack("<HQ", number, time) + row.tobytes())))
    start = b"ULog\x01\x12\x35\x01" + bytes(8)
    path.write_bytes(b"".join([start, *formats, *adds, *(row for _, row in sorted(rows))]))
    return path


def write_lerobot(folder, states, actions, names, episode_steps):
    index = np.arange(len(states))
    vector = {"dtype": "float32", "shape": [states.shape[1]], "names": names}
    features = {"observation.state": vector, "action": vector, "timestamp": {"dtype": "float32"}}
    features |= {name: {"dtype": "int64"} for name in ("frame_index", "episode_index", "index")}
    features["observation.images.top"] = {"dtype": "video"}
    (folder / "meta").mkdir(parents=True)
    (folder / "meta/info.json").write_text(json.dumps({"fps": 20, "features": features}))
    table = {
        "observation.state": list(states.astype("f4")),
        "action": list(actions.astype("f4")),
        "timestamp": (index % episode_steps / 20).astype("f4"),
        "frame_index": index % episode_steps,
        "episode_index": index // episode_steps,
        "index": index,
    }
    (folder / "data/chunk-000").mkdir(parents=True)
    for number, (_, rows) in enumerate(pd.DataFrame(table).groupby(index // (2 * episode_steps))):
        rows.to_parquet(folder / f"data/chunk-000/file-{number:03}.parquet")
    return folder
