"""A saved e-mail to Markdown: who wrote it, its text, and the attachments that can be read."""

from collections.abc import Callable
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart

from elroy_like import text
from elroy_like.sources.documents import html_pages
from elroy_like.sources.file_sets import SourceError, as_text, reading, too_large
from elroy_like.sources.incoming import Converted
from elroy_like.vault.notes import MAX_NOTE_BYTES

_HEADERS = ("From", "To", "Cc", "Date")
_MOST_PARTS = 100
Convert = Callable[[str, bytes], Converted]  # given a file's name and content


def read(data: bytes, convert: Convert) -> Converted:
    with reading("e-mail"):
        message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
        if not any(message[name] for name in (*_HEADERS, "Subject")):
            raise SourceError("it is not an e-mail, since it has no sender, date or subject")
        if sum(1 for _ in message.walk()) > _MOST_PARTS:
            raise SourceError(f"it has over {_MOST_PARTS} parts; save its attachments and ingest those")
        left_out: dict[str, str] = {}
        body = _text_of(message, convert, left_out)
        sent = message["Date"].datetime if message["Date"] else None
        return Converted(body, text.shorten(str(message["Subject"] or ""), 200), left_out, sent)


def _text_of(message: EmailMessage, convert: Convert, left_out: dict[str, str]) -> str:
    heading = f"# {text.shorten(str(message['Subject']), 1000)}" if message["Subject"] else ""
    fields = "\n".join(f"- {name}: {message[name]}" for name in _HEADERS if message[name])
    return "\n\n".join(filter(None, (heading, fields, _content(message, convert, left_out))))


def _content(part: MIMEPart, convert: Convert, left_out: dict[str, str]) -> str:
    if part.get_content_type() == "message/rfc822":
        return _text_of(part.get_content(), convert, left_out)
    if part.get_content_type() == "multipart/alternative":  # The last is the fullest, and the plain one may be a stub.
        readable = [each for each in part.iter_parts() if each.get_content_type() != "text/calendar"]
        return next(filter(None, (_content(each, convert, left_out) for each in reversed(readable))), "")
    if part.is_multipart():
        whole = ""
        for each in part.iter_parts():
            if len(whole := f"{whole}\n\n{_content(each, convert, left_out)}".strip()) > MAX_NOTE_BYTES:
                raise too_large(MAX_NOTE_BYTES)
        return whole
    payload, name = part.get_payload(decode=True), text.shorten(part.get_filename() or "", 200)
    data = payload if isinstance(payload, bytes) else b""
    if not name and part.get_content_maintype() == "text":
        charset = part.get_content_charset()
        is_page = part.get_content_subtype() == "html"
        return html_pages.read(data, charset).body if is_page else as_text(data, charset).strip()
    if not name or (part.get_content_maintype() == "image" and not part.is_attachment()):
        return ""
    try:
        attached = convert(name, data)
    except SourceError as error:
        left_out[f"attachment {name}"] = str(error)
        return f"## Attachment: {name}\n\nIt was not read."
    left_out |= {f"attachment {name}, {what}": why for what, why in attached.left_out.items()}
    return f"## Attachment: {name}\n\n{attached.body}"
