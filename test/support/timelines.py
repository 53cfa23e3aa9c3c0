"""Two sensors and a command, for feeding an aligner."""

from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.align.aligner import Aligner

MS = 1_000_000
START = 1_000_000 * MS
NAN = float("nan")


def make_spec(offset_s=0.0, other_hz=20.0, idle=0.0, timeout_s=0.5, **lead):
    return Spec(
        period_s=0.05,
        observations=[
            Sensor(**{"topic": "/a", "fields": ["x"], "rate_hz": 20} | lead),
            Sensor(topic="/b", fields=["y"], rate_hz=other_hz),
        ],
        actions=[
            Command(
                topic="/u", fields=["u"], clock_offset_s=offset_s, idle=idle, timeout_s=timeout_s
            )
        ],
    )


def timeline(steps=60, offset_ms=0, stamped=True):
    """Command k goes out 2 ms into step k, and both sensors read k at its end."""
    rows = []
    for k in range(steps):
        sent, end = START + (50 * k + 2) * MS, START + 50 * (k + 1) * MS
        rows.append(("/u", (sent + offset_ms * MS) * stamped, sent, [float(k)]))
        rows += [(topic, end, end + MS, [float(k)]) for topic in ("/a", "/b")]
    return rows


def frames(rows, spec=None):
    aligner = Aligner(spec or make_spec())
    return [frame for row in rows for frame in aligner.push(*row)]


def table(made):
    return [frame.action + frame.observation for frame in made]


def paired(steps):
    return [[k, k, k] for k in steps]
