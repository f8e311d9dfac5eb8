"""Keeping a vault in order: the nightly run, its timers, what waits for review, the doctor and statistics."""
