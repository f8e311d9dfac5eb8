"""The two ways in which one file points into another. Both are stored as text, so both are kinds of `str`."""

from typing import Self


class MessageId(str):
    """`<conversation>#<id within it>`, such as `2026-05-16-98dad7#m1`."""

    __slots__ = ()

    @classmethod
    def of(cls, conversation: str, local: str) -> Self:
        return cls(f"{conversation}#{local}")

    @property
    def conversation(self) -> str:
        return self.rpartition("#")[0]

    @property
    def local(self) -> str:
        """The id by which records of the same conversation name the message."""
        return self.rpartition("#")[2]


class NoteRef(str):
    """`<note id>@<hash>`: a note as it read at one time. The hash is of its body, or of one of its sentences.

    People may write a bare id where a reference belongs. Its hash is then empty.
    """

    __slots__ = ()

    @classmethod
    def of(cls, note_id: str, body_hash: str) -> Self:
        return cls(f"{note_id}@{body_hash}")

    @property
    def note_id(self) -> str:
        return self.partition("@")[0]

    @property
    def body_hash(self) -> str:
        return self.partition("@")[2]


def is_message_id(key: str) -> bool:
    return "#" in key


def is_note_ref(key: str) -> bool:
    return "@" in key and not is_message_id(key)
