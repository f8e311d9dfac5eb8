"""What happened to the vault: the log, where a note came from, and undo."""
