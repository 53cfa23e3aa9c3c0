"""The planner: model-predictive control towards readings, targets, poses and costs."""
