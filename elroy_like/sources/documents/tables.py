"""A spreadsheet's CSV to a Markdown table. Values stay as they are written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from elroy_like.sources.file_sets import SourceError, as_text, too_large
from elroy_like.sources.incoming import Converted
from elroy_like.vault.notes import MAX_NOTE_BYTES

_DELIMITERS = "\t;,|"  # A tie goes to the earlier, since a comma may be a decimal mark.
_EXCELS_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLED_ROWS = 200


def read(data: bytes, encoding: str | None = None) -> Converted:
    content = as_text(data, encoding)
    if hint := _EXCELS_HINT.match(content):
        content, delimiter = content[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _evenness(content, each))
    try:
        sample = list(islice(_rows(content, delimiter), _SAMPLED_ROWS))
        if not sample:
            return Converted("")
        start = _header_row(sample)
        width = max(map(len, _rows(content, delimiter)))
        written = io.StringIO()
        for number, row in enumerate(_rows(content, delimiter)):
            if number < start:
                written.write(f"{' '.join(filter(None, row))}\n\n")
            elif number == start:
                written.write(_line([*row, *[""] * (width - len(row))]) + _line(["---"] * width))
            else:
                written.write(_line(row))
            if written.tell() > MAX_NOTE_BYTES:
                raise too_large(MAX_NOTE_BYTES)
    except csv.Error as error:
        raise SourceError(f"it is not a readable table ({error})") from None
    return Converted(written.getvalue().strip())


def _rows(content: str, delimiter: str) -> Iterator[list[str]]:
    """The rows that hold anything, without the empty cells at their ends."""
    # A quote that is never closed would swallow the rows after it, and then this last line too.
    lines = csv.reader(io.StringIO(f"{content}\n\1"), delimiter=delimiter, skipinitialspace=True)
    begins = 1
    for row in lines:
        if row == ["\1"]:
            return
        if row and row[-1].endswith("\n\1"):
            raise csv.Error(f"line {begins}: a quote is never closed")
        begins = lines.line_num + 1
        cells = [" ".join(cell.split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield cells


def _header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row of the usual width. A title or a bank's details may stand above it."""
    [(usual, _)] = Counter(map(len, rows)).most_common(1)
    first = next(number for number, row in enumerate(rows) if len(row) >= usual)
    # Of a header in two rows, the upper has gaps, and the lower holds no number.
    has_gaps, below = not all(rows[first][1:]), rows[first + 1 : first + 2]
    return first + (has_gaps and any(all(row) and not re.search(r"\d", "".join(row)) for row in below))


def _evenness(content: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells. `csv.Sniffer` fails on a title."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(content[:1_000_000]), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(rows, _SAMPLED_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"
