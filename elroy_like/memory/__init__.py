"""Remembering, recalling, learning and tidying."""
