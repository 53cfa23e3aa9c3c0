"""Reads logs that are tables of numbers: CSV, ULog and LeRobot."""
