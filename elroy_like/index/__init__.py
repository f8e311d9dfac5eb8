"""What is derived from the vault to search it. All of it can be rebuilt."""
