"""Syncing a vault with a git remote. Start at `exchange.py`; docs/sync.md gives the rules."""
