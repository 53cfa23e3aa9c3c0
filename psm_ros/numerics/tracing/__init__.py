"""Records what equations do to each number, as a tape that runs many inputs side by side.

Joins, slices and zero weights cost nothing on a tape, nor does whatever no wanted result needs.
"""
