"""The formats of documents, and the reader of each. A reader's libraries are imported when a file needs them."""

from pathlib import PurePosixPath

from elroy_like.sources.file_sets import SourceError, as_text, too_large
from elroy_like.sources.incoming import Converted
from elroy_like.vault.notes import MAX_NOTE_BYTES

FORMATS = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mdx"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ".org"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".vcf", ".vcard"), "contacts"),
    ".pdf": "pdf",
    ".docx": "docx",
    ".epub": "book",
    ".eml": "mail",
}
MEDIA_TYPES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/csv": "table",
    "text/vcard": "contacts",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/epub+zip": "book",
    "message/rfc822": "mail",
}
NAMES = "Markdown, text, PDF, HTML, docx, EPUB, CSV, e-mail or vCard"
UNKNOWN = f"it is not {NAMES}"
_MOST_BYTES = {"pdf": 200_000_000, "docx": 200_000_000, "book": 200_000_000, "mail": 50_000_000}


def most_bytes(form: str) -> int:
    return _MOST_BYTES.get(form, MAX_NOTE_BYTES)


def convert(form: str, data: bytes, encoding: str | None = None) -> Converted:
    """A file of one of the `FORMATS` as Markdown. `encoding` is the one that a server declared."""
    if len(data) > most_bytes(form):
        raise too_large(most_bytes(form))
    match form:
        case "pdf":
            from elroy_like.sources.documents import pdf

            return pdf.read(data)
        case "docx":
            from elroy_like.sources.documents import word

            return word.read(data)
        case "html":
            from elroy_like.sources.documents import html_pages

            return html_pages.read(data, encoding)
        case "book":
            from elroy_like.sources.documents import books

            return books.read(data)
        case "mail":
            from elroy_like.sources.documents import mail

            return mail.read(data, _attachment)
        case "table":
            from elroy_like.sources.documents import tables

            return tables.read(data, encoding)
        case "contacts":
            from elroy_like.sources.documents import contacts

            return contacts.read(data, encoding)
    return Converted(as_text(data, encoding))


def _attachment(name: str, data: bytes) -> Converted:
    if not (form := FORMATS.get(PurePosixPath(name).suffix.lower())):
        raise SourceError(UNKNOWN)
    return convert(form, data)
