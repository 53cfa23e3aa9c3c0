#!/usr/bin/env bash
# demo.sh FOLDER [FIT_OPTION...]: what demo.launch.py does, for machines without `ros2 launch`.
set -euo pipefail
folder=$1
nodes=$(dirname "$0")/../scripts

mkdir -p "$folder"
[[ -e "$folder/bag" ]] || psm record-demo "$folder/bag"
psm fit "$folder/bag" -o "$folder/arm.psm" "${@:2}"

# The demo publishes /clock, so keep it away from any robot: this machine, and a domain of its own.
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=${PSM_DEMO_DOMAIN_ID:-87}
shared=(--ros-args -r __ns:=/demo -p use_sim_time:=true)
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
"$nodes/simulator_node" "${shared[@]}" &
"$nodes/filter_node" "${shared[@]}" -p "model:=$folder/arm.psm" &
"$nodes/demo_driver_node" "${shared[@]}" -p "plot:=$folder/prediction.png" &
wait -n  # the driver ends when it is done; the others only on failure
