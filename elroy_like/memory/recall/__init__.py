"""Finding what the vault holds: by search, by listing, and by the person or thing that it is about."""
