"""The journal: what happened, one line an entry and one note a day, and exact totals of its fields."""
