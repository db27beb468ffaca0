"""What the text of a cell can stand for, apart from numbers and dates."""

import re
import unicodedata

# "None" and "unknown" are absent on purpose: they are findings, not gaps.
_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "k.a.", "nan", "nat", "null", "<na>", "#n/a", "#nv", "#null!"}
    | {"\\n", "missing", "?", ".", "-", "--", "---", "–", "—"}
)
_YES = ("yes", "y", "true", "t", "+", "ja", "j", "wahr", "oui", "vrai", "si", "sí", "1")
_NO = ("no", "n", "false", "f", "-", "nein", "falsch", "non", "faux", "0")
YES_NO = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)

# A spreadsheet set to another separator starts a cell after a semicolon, a tab or a line break.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?=['\"\s]*[=+\-@])"
_NEEDS_GUARD = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


class CellError(ValueError):
    """A cell that cannot be read as asked. The table adds the file, line and column."""

    def __init__(self, cell: str, complaint: str) -> None:
        super().__init__(complaint)
        self.cell = cell


def folded(text: str) -> str:
    """The same for spellings that differ only in letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def guarded(text: str) -> str:
    """Text with an apostrophe wherever it could pass for a formula or an empty cell."""
    if text and is_missing(text.lstrip("'")):
        return "'" + text
    return _NEEDS_GUARD.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    if "'" not in cell:
        return cell
    if len(cell) > 1 and cell.startswith("'") and is_missing(cell.lstrip("'")):
        return cell[1:]
    return _GUARDED.sub(r"\1", cell)
