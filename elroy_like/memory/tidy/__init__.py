"""Cleaning up the memories: duplicates, contradictions, and what has expired."""
