"""PDF to Markdown, through PDFium. Each page stands under its own heading, by which its passages are cited."""

import ctypes
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pypdfium2
from pypdfium2 import raw

from elroy_like import text
from elroy_like.sources.documents import html_pages
from elroy_like.sources.file_sets import SourceError, reading, too_large
from elroy_like.sources.incoming import Converted
from elroy_like.vault.notes import MAX_NOTE_BYTES

MAX_PAGES = 10_000
_BROKEN_WORD = re.compile(r"\b(\w+)[\ufffe\x02](\w+)")  # PDFium's mark for a hyphen at a line's end
_AFTER_A_DIGIT = re.compile(r"(?<=\d)(?=([-−]?\d+))")
_RAISED_BY = 0.2  # of the height of the digit before
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_one_at_a_time = threading.Lock()  # PDFium cannot be used by two threads.


def read(data: bytes) -> Converted:
    pages, size = [], 0
    with _one_at_a_time, reading("PDF"), closing(_opened(data)) as document:
        if len(document) > MAX_PAGES:
            raise SourceError(f"the PDF has over {MAX_PAGES:,} pages; split it")
        document.init_forms()
        for page in document:
            with closing(page):
                pages.append("\n\n".join([_text_of(page), "\n".join(_filled_in(document, page))]))
            if (size := size + len(pages[-1])) > MAX_NOTE_BYTES:
                raise too_large(MAX_NOTE_BYTES)
    compounds = set(re.findall(r"\b\w+-\w+", "\n".join(pages).lower()))

    def joined(broken: re.Match[str]) -> str:
        """A hyphen stays before a capital or a digit, and in a word that has it elsewhere too."""
        compound = f"{broken[1]}-{broken[2]}"
        return compound if compound.lower() in compounds or not broken[2][0].islower() else broken[1] + broken[2]

    pages = [text.printable(_BROKEN_WORD.sub(joined, page).replace("\ufffe", "-")).strip() for page in pages]
    if not any(pages):
        raise SourceError("the PDF has no text, so it is probably scanned; run OCR on it (ocrmypdf) first")
    plain = [re.sub(r"^(?=#|```)", r"\\", page, flags=re.MULTILINE) for page in pages]
    body = "\n\n".join(f"## Page {number}\n\n{page}" for number, page in enumerate(plain, 1) if page)
    blank = text.shorten(", ".join(str(number) for number, page in enumerate(pages, 1) if not page))
    return Converted(body, left_out={f"pages {blank}": "they have no text, and may be scanned"} if blank else {})


def _opened(data: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise SourceError("the PDF is encrypted; save a copy without its password and ingest that") from None
        raise


def _text_of(page: Any) -> str:
    """A page's text, with a power written as one. A PDF only draws its digits higher."""
    with closing(page.get_textpage()) as letters:
        words = letters.get_text_range()

        def box(place: int) -> Any:
            return letters.get_charbox(max(0, raw.FPDFText_GetCharIndexFromTextIndex(letters, place)))

        pieces, done = [], 0
        for match in _AFTER_A_DIGIT.finditer(words):
            if match.start() > done:
                (left, bottom, right, top), after = box(match.start() - 1), box(match.end(1) - 1)
                is_beside = after[0] > (left + right) / 2 and after[1] < top
                if is_beside and box(match.start())[1] > bottom + _RAISED_BY * (top - bottom):
                    pieces += [words[done : match.start()], html_pages.raised(match[1])]
                    done = match.end(1)
    return "".join([*pieces, words[done:]])


def _filled_in(document: Any, page: Any) -> Iterator[str]:
    """A line for each value of a form, and each comment. They are no part of the page's text."""
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, number)
        try:
            kind, form = raw.FPDFAnnot_GetSubtype(mark), document.formenv
            if kind == raw.FPDF_ANNOT_WIDGET and form:
                name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, mark)
                name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, mark)
                is_a_choice = raw.FPDFAnnot_GetFormFieldType(form, mark) == raw.FPDF_FORMFIELD_RADIOBUTTON
                value = _string(raw.FPDFAnnot_GetFormFieldValue, form, mark)
                if value and (not is_a_choice or raw.FPDFAnnot_IsChecked(form, mark)):
                    yield f"- {name}: {value}"
            elif kind not in _NO_COMMENTS and (comment := _string(raw.FPDFAnnot_GetStringValue, mark, b"Contents")):
                yield f"- Comment: {comment}"
        finally:
            raw.FPDFPage_CloseAnnot(mark)


def _string(function: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
