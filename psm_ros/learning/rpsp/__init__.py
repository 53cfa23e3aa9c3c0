"""Trains recurrent predictive state policies (thesis chapter 7)."""
