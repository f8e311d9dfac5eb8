"""Forgetting: one plan that the user sees, applied as one commit. `purge/` also erases it from history."""
