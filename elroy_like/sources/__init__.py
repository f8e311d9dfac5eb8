"""Documents, and other tools' data."""
