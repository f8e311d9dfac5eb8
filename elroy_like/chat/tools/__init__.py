"""The tools that a model can call. Each is thin over an operation that commands use too."""
