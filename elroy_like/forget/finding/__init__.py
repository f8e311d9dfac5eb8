"""Finding every note and message that holds a fact which is to be forgotten. Start at `tracing.trace`."""
