"""Lists of numbers as blobs of packed decimal, which stock SQL unpacks with `hex` and `replace`.

Each character of "1,2;3,-4" takes four bits, so that its blob is x'1A2B3AC4'. An odd length is padded with F.
"""

_CHARACTERS = ",;-"
COMMA, ROW_SEPARATOR, MINUS, PADDING = "A", "B", "C", "F"
_NIBBLES = COMMA + ROW_SEPARATOR + MINUS

TEXT_TO_HEX = str.maketrans(_CHARACTERS, _NIBBLES)
_HEX_TO_TEXT = str.maketrans(_NIBBLES.lower(), _CHARACTERS, PADDING.lower())


def pack_numbers(text: str) -> bytes:
    """Return the blob for `text`, which has decimal numbers separated by commas and semicolons."""
    return bytes.fromhex(text.translate(TEXT_TO_HEX) + PADDING * (len(text) % 2))


def parse_number_rows(blob: bytes | bytearray | None) -> list[list[int]]:
    rows = blob.hex().translate(_HEX_TO_TEXT).split(";") if blob else []
    return [[*map(int, row.split(","))] for row in rows]


def _format_unpacked(column: str) -> str:
    return f"replace(rtrim(hex({column}), '{PADDING}'), '{COMMA}', ',')"


def format_number_array(column: str) -> str:
    """Return SQL for the JSON array of `column`, which has one row of non-negative numbers."""
    return f"'[' || {_format_unpacked(column)} || ']'"


def format_number_rows_array(column: str) -> str:
    """Return SQL for the JSON array of the rows of `column`, each an array of numbers."""
    return f"'[[' || replace(replace({_format_unpacked(column)}, '{MINUS}', '-'), '{ROW_SEPARATOR}', '],[') || ']]'"


def format_number_rows_table(column: str) -> str:
    """Return SQL for a table that unpacks `column`: its `value` is each row as a JSON array."""
    return f"json_each({format_number_rows_array(column)})"


def format_has_several_rows(column: str) -> str:
    return f"instr(hex({column}), '{ROW_SEPARATOR}')"


def extract_element(array: str, index: int) -> str:
    """Return SQL for element `index` of the JSON `array`. The `->>` operator would need SQLite 3.38."""
    return f"json_extract({array}, '$[{index}]')"
