"""Forgetting: one plan that the user sees, applied as one commit. Start at `plan.py`.

`finding/` works out what holds the fact. `purge/` also erases it from git's history.
"""
