"""The vault's git repository: running git, reading its log, and moving to another commit."""
