"""Checked predictions in; counts, metrics, intervals and paired tests out. `evaluate.py` has the steps in order."""
