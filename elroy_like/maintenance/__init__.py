"""Keeping a vault in order: the nightly run, its timers, the doctor and statistics."""
