"""Sending reminders to the desktop, and through Apprise to wherever `notify_url` points."""

import shutil
import subprocess
import sys
from collections.abc import Sequence

from elroy_like import text
from elroy_like.errors import ElroyError

_DESKTOP_SECONDS = 10
_APPRISE_SECONDS = 20
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "elroy-like"', "end run")


def has_desktop() -> bool:
    return bool(shutil.which(_desktop_command()[0]))


def to_desktop(lines: Sequence[str]) -> bool:
    """Show each line as a desktop notification, and return whether that worked."""
    try:
        for line in lines:
            call = [*_desktop_command(), text.shorten(line, 300)]
            subprocess.run(call, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DESKTOP_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def to_url(url: str, lines: Sequence[str]) -> bool:
    """Send the lines as one message of plain text, and return whether it was taken."""
    import apprise

    # A redirect can turn the message into a request without it, which would pass for a delivery.
    service = apprise.Apprise(url, asset=apprise.AppriseAsset(http_redirects=False))
    return bool(
        service.notify("\n".join(lines), "elroy-like", body_format=apprise.NotifyFormat.TEXT, timeout=_APPRISE_SECONDS)
    )


def require_usable(url: str) -> None:
    import apprise

    if not apprise.Apprise().add(url):
        raise ElroyError(
            "notify_url should be an Apprise URL, such as ntfys://ntfy.sh/your-topic. Nothing was changed."
        )


def _desktop_command() -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), "--"]
    return ["notify-send", "--app-name=elroy-like", "--"]  # as the summary, which unlike the body is never markup
