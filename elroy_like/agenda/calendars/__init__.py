"""Importing and exporting iCalendar files."""

from elroy_like.agenda.calendars.exporting import export
from elroy_like.agenda.calendars.importing import import_calendar

__all__ = ["export", "import_calendar"]
