"""The chat in a terminal or a pipe: its loop, its slash commands and its background work."""
