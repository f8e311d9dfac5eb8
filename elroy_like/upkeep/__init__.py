"""Work across notes, conversations and the index."""
