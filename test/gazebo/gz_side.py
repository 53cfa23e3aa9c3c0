"""Gazebo's half of the relay, in Gazebo's own Python: JSON lines in and out."""

import json
import sys
import threading
from importlib import import_module

from google.protobuf import json_format
from gz.transport import Node

node, outputs, lock = Node(), {}, threading.Lock()


def forwarder(topic):
    def forward(message):
        line = json.dumps(
            [topic, json_format.MessageToDict(message, preserving_proto_field_name=True)]
        )
        with lock:
            print(line, flush=True)

    return forward


for entry in json.loads(sys.argv[1]):
    name, topic = entry["gz_type_name"].removeprefix("gz.msgs."), entry["gz_topic_name"]
    kind = getattr(import_module(f"gz.msgs.{name.lower()}_pb2"), name)
    if entry["direction"] == "GZ_TO_ROS":
        node.subscribe(kind, topic, forwarder(topic))
    else:
        outputs[topic] = node.advertise(topic, kind), kind
for line in sys.stdin:
    topic, fields = json.loads(line)
    outputs[topic][0].publish(json_format.ParseDict(fields, outputs[topic][1]()))
