"""Reads CSV logs."""
