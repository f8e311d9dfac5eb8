"""Notes and conversations on disk, what is visible, the write path and git."""
