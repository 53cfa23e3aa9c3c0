"""`psm replay`: runs the filter over a bag, and writes what the node would have published."""

from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from psm_ros.core.errors import InputError
from psm_ros.data.bags.writer import bag_writer, header
from psm_ros.data.frames import samples
from psm_ros.data.messages.defaults import IMAGE
from psm_ros.models.model import Model
from psm_ros.runtime.tracking import outputs
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.workflows.survey import read_for

MESSAGES = ("Belief", "Prediction", "Surprise", "Estimate")


def replay(model: Model, bag: Path, output: Path, device: str = "cpu") -> tuple[int, list[str]]:
    """Returns the number of steps, and notes on damage to the bag."""
    spec = model.require_spec()
    types = _output_types()
    steps = 0
    with bag_writer(output, types) as write:
        recording, *others = read_for(spec, [bag])
        if others:
            raise InputError(f"{bag} holds {len(others) + 1} runs; replay one at a time")
        tracker = Tracker(model, device)
        for topic, stamp_ns, receive_ns, values in samples(recording, spec):
            for frame in tracker.push(topic, stamp_ns, receive_ns, values):
                forecast = tracker.forecast()
                messages = {
                    "Belief": outputs.belief_fields(tracker),
                    "Prediction": outputs.prediction_fields(spec, forecast),
                    "Surprise": outputs.surprise_fields(tracker),
                }
                if spec.targets:
                    messages["Estimate"] = outputs.estimate_fields(tracker)
                for name, fields in messages.items():
                    message_class = types.types[f"psm_ros/msg/{name}"]
                    message = message_class(header(types, frame.stamp_ns), **fields)
                    write(f"/psm_filter/{name.lower()}", receive_ns, message)
                for camera in tracker.cameras_seen():
                    due_ns, fields = outputs.image_fields(tracker, camera, forecast)
                    image = types.types[IMAGE](header(types, due_ns, camera.frame_id), **fields)
                    write(f"/psm_filter/{outputs.image_topic(camera)}", receive_ns, image)
                steps += 1
        if not steps:
            raise InputError(f"too little data: {bag} gives no complete frame")
    return steps, recording.notes


def _output_types() -> Typestore:
    """The standard types and ours, which go into the bag so that any tool can read it."""
    package = Path(__file__).resolve().parents[1]
    # An installed package carries a copy of the definitions; a checkout has them beside it.
    installed = package / "definitions"
    folder = installed if installed.is_dir() else package.parent / "msg"
    types = get_typestore(Stores.ROS2_JAZZY)
    for name in MESSAGES:
        text = (folder / f"{name}.msg").read_text(encoding="utf-8")
        types.register(get_types_from_msg(text, f"psm_ros/msg/{name}"))
    return types
