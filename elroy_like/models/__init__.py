"""The chat models and the encoders, each loaded on first use."""
