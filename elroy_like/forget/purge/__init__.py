"""Erasing something from the files, from git's history and from all that is derived. Start at `apply.py`."""
