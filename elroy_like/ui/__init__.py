"""Everything that prints or asks."""
