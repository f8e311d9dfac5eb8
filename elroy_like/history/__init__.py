"""What happened to the vault: its log (`timeline.py`), where a note came from (`why.py`), and `undo.py`."""
