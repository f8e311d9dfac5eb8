"""Goals and reminders."""
