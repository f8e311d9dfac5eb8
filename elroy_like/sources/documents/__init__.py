"""Turning files and web pages into searchable Markdown documents."""
