"""Serving the memory to other assistants: over MCP, and through coding agents' hooks."""
