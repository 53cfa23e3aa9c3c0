"""Recurrent predictive state policies (thesis chapter 7)."""
