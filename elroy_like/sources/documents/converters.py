"""HTML, docx and PDF to Markdown. Each converter is imported when a file needs it."""

import io
import logging
import re
import warnings
import zipfile
from dataclasses import dataclass

from elroy_like import text
from elroy_like.sources.file_sets import UnreadableError, too_large

MAX_HTML_BYTES = 20_000_000
MAX_DOCX_XML_BYTES = 20_000_000  # mammoth takes some 60 times this in memory
MAX_HTML_NESTING = 250  # markdownify recurses, and Python's stack must never run out
MAX_PAGES = 10_000
_NOT_CONTENT = ["script", "style", "noscript", "template", "nav", "svg", "iframe", "title"]


@dataclass(frozen=True)
class Converted:
    body: str
    title: str = ""
    blank_pages: tuple[int, ...] = ()


def from_html(data: bytes | str, encoding: str | None = None) -> Converted:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    if len(data) > MAX_HTML_BYTES:
        raise too_large(MAX_HTML_BYTES)
    with warnings.catch_warnings(action="ignore"):  # that it looks like XML, or like a file name
        # Unlike Python's own parser, lxml knows that </p>, </li> and </td> may be left out.
        page = BeautifulSoup(data, "lxml", from_encoding=encoding)
    title = page.title.get_text() if page.title else ""
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt") or ""))
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
    )
    depths = {id(page): 0}
    for element in page.find_all():  # parents come first
        depths[id(element)] = depths[id(element.parent)] + 1
    if max(depths.values()) > MAX_HTML_NESTING:
        raise UnreadableError(f"its elements are nested over {MAX_HTML_NESTING} deep")
    return Converted(re.sub(r"\n\s*\n", "\n\n", converter.convert_soup(page)).strip(), " ".join(title.split()))


def from_docx(data: bytes) -> Converted:
    import mammoth

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableError("it has a password or is an old .doc; save it as a plain .docx")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        if unpacked <= MAX_DOCX_XML_BYTES:
            no_data = mammoth.images.img_element(lambda image: {})
            html = mammoth.convert_to_html(io.BytesIO(data), convert_image=no_data, style_map="p.Title => h1:fresh")
    except Exception as error:  # a damaged file fails in zipfile, expat or mammoth, each in its own way
        raise UnreadableError(f"it is not a readable Word file ({text.shorten(str(error), 80)})") from None
    if unpacked > MAX_DOCX_XML_BYTES:
        raise UnreadableError(f"its text unpacks to over {MAX_DOCX_XML_BYTES // 10**6} MB; split it")
    return from_html(html.value)


def from_pdf(data: bytes) -> Converted:
    """Convert a PDF. Each page stands under its own heading, by which its passages are cited."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        # Many PDFs are encrypted only to restrict printing, and open with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadableError("the PDF is encrypted; save a copy without its password and ingest that")
        if len(reader.pages) > MAX_PAGES:
            raise UnreadableError(f"the PDF has over {MAX_PAGES:,} pages; split it")
        pages = [text.printable(page.extract_text()).strip() for page in reader.pages]
    except UnreadableError:
        raise
    except Exception as error:  # pypdf lets KeyError, TypeError and others out of a damaged file
        raise UnreadableError(f"it is not a readable PDF ({text.shorten(str(error), 80)})") from None
    if not any(pages):
        raise UnreadableError("the PDF has no text, so it is probably scanned; run OCR on it (ocrmypdf) first")
    plain = [re.sub(r"^(?=#|```)", r"\\", page, flags=re.MULTILINE) for page in pages]
    body = "\n\n".join(f"## Page {number}\n\n{page}" for number, page in enumerate(plain, 1) if page)
    return Converted(body, blank_pages=tuple(number for number, page in enumerate(pages, 1) if not page))
