"""Readers of other tools' data, one file for each format, and the helpers that they share."""
