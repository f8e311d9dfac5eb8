"""Tidying the memories: duplicates, contradictions, and what has expired."""
