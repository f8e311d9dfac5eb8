"""Searching the index: gathering candidates, measuring each one, and putting them in order."""
