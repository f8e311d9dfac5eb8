"""Turning what the user says into memories. Start with `batch.py`, which shows the steps, and `run.py`."""
