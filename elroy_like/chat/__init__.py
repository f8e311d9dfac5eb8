"""The turn, its context window and the model's tools."""
