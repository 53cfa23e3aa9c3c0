"""Completes a spec for arrays, which have no messages to learn it from."""

from collections import defaultdict

from psm_ros.core.columns import Columns
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Source, Spec
from psm_ros.core.spec_file import validated
from psm_ros.data.infer_spec.sources import silence
from psm_ros.data.messages.readers import CSV
from psm_ros.data.tables.layout import COMMANDS, READINGS


def spec_of_names(columns: Columns) -> Spec:
    """`/imu/angular_velocity.z` is that topic's field. Other names are grouped as in a log."""

    def sources(names: list[str], group: str) -> list[dict[str, object]]:
        fields = defaultdict(list)
        for name in names:
            topic, _, field = name.rpartition("/")
            fields[topic if topic[:1] == "/" else group].append(field if topic[:1] == "/" else name)
        return [{"topic": topic, "fields": own} for topic, own in fields.items()]

    document = {
        "period_s": columns.period_s,
        "observations": sources(columns.observation_names, READINGS),
        "actions": sources(columns.action_names, COMMANDS),
        "targets": sources(columns.target_names, "/targets"),
    }
    return validated(document)


def complete_for_arrays(typed: Spec) -> Spec:
    """Every topic is taken to come once a step. A spec from `psm_ros.read` stays as it is."""
    if not typed.period_s:
        raise InputError("the spec needs 'period_s', the seconds in one step of the arrays")

    def whole(source: Source) -> dict[str, object]:
        fields = source.fields or {"data": ""}
        chosen = {"type": source.type or CSV, "rate_hz": source.rate_hz or 1 / typed.period_s}
        usual = silence(source.topic, source.type, [*fields], 0) if type(source) is Command else {}
        stated = source.model_dump(exclude_unset=not source.rate_hz)
        return usual | stated | chosen | {"fields": fields}

    roles = {role: getattr(typed, role) for role in ("observations", "actions", "targets")}
    sources = {role: list(map(whole, listed)) for role, listed in roles.items()}
    return validated({"period_s": typed.period_s, **sources})
