"""Compiles the equations. Only this package imports numba, private parts included."""
