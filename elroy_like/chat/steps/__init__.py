"""The steps of a turn. `chat/turn.py` takes them in order."""
