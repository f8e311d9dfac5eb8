"""iCalendar files, in and out."""

from elroy_like.agenda.calendars.exporting import export
from elroy_like.agenda.calendars.importing import Imported, import_file

__all__ = ["Imported", "export", "import_file"]
