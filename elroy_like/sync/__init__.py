"""Syncing a vault with a git remote. docs/sync.md gives the rules."""
