"""The clock and the table format that the tests of times share."""

from datetime import datetime
from zoneinfo import ZoneInfo

NOW = datetime(2027, 2, 10, 10, 7, 30, tzinfo=ZoneInfo("Europe/Berlin"))  # a Wednesday


def table(lines):
    return [tuple(cell.strip() for cell in line.split("|")) for line in lines.strip().splitlines()]


def plain(moment):
    return moment.isoformat()[:16] if moment else ""
