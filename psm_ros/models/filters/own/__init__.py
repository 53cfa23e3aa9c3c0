"""A filter class that the user wrote. See docs/family.md."""

from psm_ros.models.heads.readouts.step import LinearHead
from psm_ros.models.registry import Kind


def kind_of(own: type) -> Kind:
    return Kind(own, LinearHead, engine="torch")
