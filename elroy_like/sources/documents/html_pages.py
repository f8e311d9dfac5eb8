"""Web pages to Markdown. Word files, mail and books take this way too."""

import re
import warnings

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from elroy_like.sources.file_sets import SourceError, as_text, too_large
from elroy_like.sources.incoming import Converted

MAX_BYTES = 20_000_000
MAX_NESTING = 250  # markdownify recurses, and Python's stack must never run out
_MOST_FILLED_CELLS = 200_000  # that merged cells stand for
_NOT_CONTENT = ["script", "style", "noscript", "template", "nav", "svg", "iframe", "title"]
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ORDINAL = re.compile(r"st|nd|rd|th")


def read(data: bytes, encoding: str | None = None) -> Converted:
    return from_text(as_text(data, encoding or EncodingDetector.find_declared_encoding(data, is_html=True)))


def from_text(markup: str) -> Converted:
    if len(markup) > MAX_BYTES:
        raise too_large(MAX_BYTES)
    with warnings.catch_warnings(action="ignore"):  # that it looks like XML, or like a file name
        # Unlike Python's own parser, lxml knows that </p>, </li> and </td> may be left out.
        page = BeautifulSoup(markup, "lxml")
    title = page.title.get_text() if page.title else ""
    for element in page.find_all(_NOT_CONTENT):
        element.extract()
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt") or ""))
    depths = {id(page): 0}
    for element in page.find_all():  # parents come first
        depths[id(element)] = depths[id(element.parent)] + 1
    if max(depths.values()) > MAX_NESTING:
        raise SourceError(f"its elements are nested over {MAX_NESTING} deep")
    for element in page.find_all(["sup", "sub"]):
        if not element.find("a"):  # A link there is the mark of a footnote.
            words = element.get_text()
            element.replace_with(raised(words) if element.name == "sup" else words.translate(_LOWERED))
    _make_rows_whole(page)
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False, table_infer_header=True
    )
    return Converted(re.sub(r"\n\s*\n", "\n\n", converter.convert_soup(page)).strip(), " ".join(title.split()))


def raised(words: str) -> str:
    """Raised text as it is typed, so that 10 with a raised 4 is not taken for 104."""
    bare = words.strip()
    if not any(map(str.isalnum, bare)) or bare.startswith("[") or _ORDINAL.fullmatch(bare):
        return words
    return words.replace(bare, f"^{bare}" if bare.lstrip("-−").isalnum() else f"^({bare})")


def _make_rows_whole(page: BeautifulSoup) -> None:
    """Repeat a cell in each row that it is merged over. A Markdown table has no such cells."""
    rows: dict[int, list[Tag]] = {}
    for row in page.find_all("tr"):
        rows.setdefault(id(row.parent), []).append(row)
    filled = characters = 0
    for group in rows.values():
        above: dict[int, tuple[int, int, str]] = {}  # by column: the rows that are left, the width and the text
        for row in group:
            cells, column, below = list(row.find_all(["td", "th"], recursive=False))[::-1], 0, {}
            while cells or above:
                is_merged = bool(above) and (min(above) <= column or not cells)
                if is_merged:
                    height, width, words = above.pop(min(above))
                    cell = page.new_tag("td", attrs={"colspan": str(width)}, string=words)
                    characters += len(words)
                    if cells:
                        cells[-1].insert_before(cell)
                    else:
                        row.append(cell)
                else:
                    cell = cells.pop()
                    for string in cell.find_all(string=re.compile(r"(?<!\\)\|")):
                        string.replace_with(string.replace("|", "\\|"))
                    height, width = _span(cell, "rowspan") or len(group), _span(cell, "colspan") or 1
                    words = cell.get_text(" ", strip=True) if height > 1 else ""
                if height > 1:
                    below[column] = height - 1, width, words
                column += width
                filled += width - 1 + is_merged
                if filled > _MOST_FILLED_CELLS or characters > MAX_BYTES:
                    raise SourceError("its merged cells make tables that are too large; split it")
            above = below


def _span(cell: Tag, name: str) -> int:
    written = str(cell.get(name, "")).strip()[:9]
    return int(written) if written.isdecimal() else 1
