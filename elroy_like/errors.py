"""Expected errors. Each message is one line that names the cause and the next step."""

import errno

_NEXT_STEP = {
    errno.ENOSPC: "Free some disk space and try again.",
    errno.EDQUOT: "Free some disk space and try again.",
    errno.EFBIG: "Free some disk space and try again.",
    errno.EACCES: "Make it accessible and writable, or choose another place.",
    errno.EPERM: "Make it accessible and writable, or choose another place.",
    errno.EROFS: "Remount it writable, or choose another place.",
}


class ElroyError(Exception):
    """The base of all expected errors: those that the user can put right."""


class ConflictError(ElroyError):
    """A file changed between being read and being written."""


class UnknownIdError(ElroyError):
    """A given id or path belongs to no note, message or conversation."""


class ModelError(ElroyError):
    """A model could not be loaded or did not answer."""


class RefusedError(ModelError):
    """A provider rejected the shape of a request."""


class OverflowedError(ModelError):
    """A request did not fit in the model's window."""


class UnreadableError(ModelError):
    """The model answered, but not with what was asked for."""

    def __init__(self) -> None:
        super().__init__("The model's answer was not the JSON that was asked for. If it goes on, change fast_model.")


class CutShortError(UnreadableError):
    """The model's answer reached its length limit. Asking again would not help."""


def is_outage(error: ElroyError) -> bool:
    """Whether the model is down for all requests. Other errors may be the fault of one message or note."""
    return isinstance(error, ModelError) and not isinstance(error, UnreadableError | RefusedError | OverflowedError)


def explain(error: Exception) -> str:
    """The one line to show for an expected error, ours or the operating system's."""
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        step = _NEXT_STEP.get(error.errno or 0, "Check it and try again.")
        return f"{place}{error.strerror or error}. {step}"
    return str(error).replace("\n", " ")
