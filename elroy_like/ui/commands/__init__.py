"""The commands, one module an area. Each is thin over an operation that returns data."""
