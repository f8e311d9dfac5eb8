"""The agenda: goals, reminders, events and lists."""
