"""`psm export`: a model or a policy as one ONNX graph."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from psm_ros import __version__
from psm_ros.control.policy import Policy
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import write_atomically
from psm_ros.core.files.model_file import read_model_file
from psm_ros.core.files.outputs import Output, marked
from psm_ros.models.learned import Learned, load_as
from psm_ros.models.model import Model
from psm_ros.models.registry import OWN

ONNX_FILE = marked("ONNX file of psm_ros", b"\x12\x07psm_ros")  # its field producer_name
OPSET = 20
REFUSED = {
    "hse-psr": "each of its steps solves a system as large as its training data",
    OWN: "its file holds no code",
}


def export(path: Path, output: Output) -> tuple[Path, dict[str, Any]]:
    """Returns the file, and the shape of each of its inputs."""
    kind = read_model_file(path)[1]["kind"]
    for name, reason in REFUSED.items():
        if kind.startswith(name):
            raise InputError(f"a model of kind {kind} cannot be exported, as {reason}")
    learned: Learned = load_as(path, Model, Policy)  # type: ignore[type-abstract]
    if not isinstance(learned, Model | RpspPolicy):
        raise InputError("a policy from the optimiser 'model' cannot be exported, as it plans")
    if not find_spec("onnxscript"):
        raise InputError("exporting needs onnxscript: install psm_ros with the extra [onnx]")
    pure = learned.pure()
    graph = _traced(pure)
    graph.producer_name, graph.producer_version = "psm_ros", __version__
    for key, value in _metadata(learned).items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    write_atomically(destination := output.destination(), graph.SerializeToString())
    return destination, {name: tuple(example.shape) for name, example in pure.inputs.items()}


def _traced(pure: Any) -> Any:
    import torch
    from onnxscript import optimizer

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            pure.eval(),
            tuple(pure.inputs.values()),
            input_names=list(pure.inputs),
            output_names=pure.outputs,
            opset_version=OPSET,
            optimize=False,  # its rewriting takes a time that grows with the square of the graph
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    # torch names a value after its operation, which may clash with an output: "mean", for one.
    for node in program.model.graph:
        for value in node.outputs:
            if not value.is_graph_output():
                value.name = f"_{value.name}"
    graph = program.model_proto
    # Each node notes the lines that made it, with the paths of this machine.
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info, *graph.graph.input):
        part.ClearField("metadata_props")
    return graph


def _metadata(learned: Learned) -> dict[str, Any]:
    columns = learned.columns
    found: dict[str, Any] = {"kind": learned.kind, "period_s": columns.period_s or None}
    for role in ("observation", "action", "target"):
        for what in ("names", "units"):
            found[f"{role}_{what}"] = getattr(columns, f"{role}_{what}")
    low, high = learned.action_range
    return found | {"cameras": list(learned.cameras), "action_min": [*low], "action_max": [*high]}
