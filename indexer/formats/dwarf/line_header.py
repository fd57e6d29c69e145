"""A line table's header: the parameters of its program, and its files (DWARF 5, 6.2.4)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.cursor import Cursor, read_c_string
from cidx.core.read_errors import DwarfFormatError, UnsupportedDwarfEncoding
from cidx.indexer.formats.dwarf import forms
from cidx.indexer.formats.dwarf.forms import Encoding, read_form
from cidx.indexer.formats.dwarf.headers import read_line_table_size
from cidx.indexer.formats.dwarf.units import DwarfFile

CONTENT_PATH: Final = 1
CONTENT_DIRECTORY: Final = 2
CONTENT_TIMESTAMP: Final = 3
CONTENT_SIZE: Final = 4
CONTENT_MD5: Final = 5
CONTENT_LLVM_SOURCE: Final = 0x2001
_ABSENT: Final = -1


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] in (":/", ":\\")


def join_path(directory: str, path: str) -> str:
    if not directory or is_absolute(path):
        return path
    # -fdebug-prefix-map can make both paths relative, with `directory` already a prefix of `path`.
    if directory != "." and not is_absolute(directory) and f"{path}/".startswith(f"{directory}/"):
        return path
    return f"{directory.rstrip('/')}/{path}" if path else directory


@final
class PathEntries:
    """Directory or file entries, decoded lazily because most are never used."""

    def __init__(self, skipped: dict[str, None]) -> None:
        self._skipped = skipped
        self.forms = vec[i64]()
        self.values = vec[i64]()
        self.directories = vec[i64]()
        self.checksums = vec[i64]()

    def add(self, form: i64, value: i64, directory: i64, checksum: i64) -> None:
        self.forms = append(self.forms, form)
        self.values = append(self.values, value)
        self.directories = append(self.directories, directory)
        self.checksums = append(self.checksums, checksum)

    def read_legacy(self, cursor: Cursor, are_files: bool) -> None:
        self.add(_ABSENT, 0, 0, _ABSENT)  # before DWARF 5, indexes start at 1
        while cursor.data[cursor.offset] != 0:
            self.read_legacy_entry(cursor, are_files)
        cursor.skip(1)

    def read_legacy_entry(self, cursor: Cursor, is_file: bool) -> None:
        self.add(forms.STRING, read_form(cursor, forms.STRING, forms.VARIABLE), 0, _ABSENT)
        if is_file:
            self.directories[len(self.directories) - 1] = cursor.read_uleb()
            cursor.read_uleb()  # modification time
            cursor.read_uleb()  # size

    def read_version_5(self, cursor: Cursor, encoding: Encoding) -> None:
        layout = vec[i64]()
        for _ in range(2 * cursor.read_byte()):
            layout = append(layout, cursor.read_uleb())
        count = cursor.read_uleb()
        if not 0 <= count <= len(cursor.data):
            raise DwarfFormatError(f"its line table declares {count} files")
        for row in range(count):
            self.add(_ABSENT, 0, 0, _ABSENT)
            for field in range(i64(0), len(layout), 2):
                form = layout[field + 1]
                value = read_form(cursor, form, encoding.get_width(form))
                self._set_field(row, layout[field], form, value)

    def _set_field(self, row: i64, content: i64, form: i64, value: i64) -> None:
        if content == CONTENT_PATH and (form == forms.STRING or forms.is_string_offset(form)):
            self.forms[row] = form
            self.values[row] = value
        elif content == CONTENT_DIRECTORY and forms.is_constant(form):
            self.directories[row] = value
        elif content == CONTENT_MD5 and form == forms.DATA16:
            self.checksums[row] = value
        elif content != CONTENT_TIMESTAMP and content != CONTENT_SIZE and content != CONTENT_LLVM_SOURCE:
            self._skipped[f"content type {content:#x} with form {form:#x}"] = None
            if content == CONTENT_DIRECTORY:
                self.directories[row] = _ABSENT


@final
class LineHeader:
    def __init__(self, file: DwarfFile, offset: i64, compile_directory: str) -> None:
        self.file = file
        self.offset = offset
        self.skipped: dict[str, None] = {}  # an ordered set of the unreadable parts of header and program
        self.compile_directory = compile_directory
        section = file.get_section("line")
        self.data: bytes = section.read(offset, read_line_table_size(section, offset, file.big_endian))
        cursor = Cursor(self.data, 0, file.big_endian)
        cursor.read_initial_length()
        version = cursor.read_unsigned(2)
        if not 2 <= version <= 5:
            raise DwarfFormatError(f"its line table has version {version}")
        encoding = Encoding(version, cursor.read_byte() if version >= 5 else 0, cursor.offset_size)
        if version >= 5 and cursor.read_byte() != 0:
            raise UnsupportedDwarfEncoding("its line table has segment selectors")
        self.version = version
        header_length = cursor.read_unsigned(cursor.offset_size)
        self.program: i64 = cursor.offset + header_length
        self.instruction_length: i64 = cursor.read_byte()
        operation_count = cursor.read_byte() if version >= 4 else i64(1)
        if operation_count > 1:
            raise UnsupportedDwarfEncoding(f"its line table has {operation_count} operations per instruction")
        cursor.skip(1)  # the default is_stmt
        self.line_base: i64 = cursor.read_signed(1)
        self.line_range: i64 = cursor.read_byte()
        self.opcode_base: i64 = cursor.read_byte()
        if self.line_range == 0:
            raise DwarfFormatError("its line table has a line range of 0")
        self.operand_counts: i64 = cursor.offset - 1  # offset of standard_opcode_lengths, indexed by opcode
        cursor.skip(self.opcode_base - 1)
        self.directories = PathEntries(self.skipped)
        self.files = PathEntries(self.skipped)
        if version >= 5:
            self.directories.read_version_5(cursor, encoding)
            self.files.read_version_5(cursor, encoding)
        else:
            self.directories.read_legacy(cursor, False)
            self.files.read_legacy(cursor, True)
        self.tables_end: i64 = cursor.offset  # vendor fields may follow, before the program

    def _read_name(self, entries: PathEntries, row: i64) -> str:
        if not 0 <= row < len(entries.forms) or entries.forms[row] == _ABSENT:
            return ""
        if entries.forms[row] == forms.STRING:
            return read_c_string(self.data, entries.values[row])
        return self.file.read_string(entries.forms[row], entries.values[row])

    def get_path(self, number: i64) -> str:
        """Return the path of file `number`, or "" if there is no such file or its directory is unknown."""
        name = self._read_name(self.files, number)
        if not name:
            return ""
        row = self.files.directories[number]
        if not (is_absolute(name) or self._has_directory(row)):
            self.skipped["a file whose directory is unknown"] = None
            return ""
        directory = self._read_name(self.directories, row)
        return join_path(
            self.compile_directory or self._read_name(self.directories, 0), join_path(directory, name)
        )

    def measure_compile_directory(self, number: i64, path: str) -> i64:
        """Return how many characters of `path`, the path of file `number`, the compile directory added."""
        row = self.files.directories[number]
        directory = self._read_name(self.directories, row) if row > 0 else ""
        relative_path = join_path(directory, self._read_name(self.files, number))
        return len(path) - len(relative_path) if path.endswith(relative_path) else 0

    def _has_directory(self, row: i64) -> bool:
        if row == 0 and self.version < 5:  # the compile directory, which has no entry
            return True
        return 0 <= row < len(self.directories.forms) and self.directories.forms[row] != _ABSENT

    def describe_skipped(self) -> list[str]:
        """Return one problem message that lists `skipped`, or none if it is empty."""
        if not self.skipped:
            return []
        return [
            f"parts of the line table at .debug_line+{self.offset:#x} were left out: {', '.join(self.skipped)}"
        ]

    def get_md5(self, number: i64) -> str:
        offset = self.files.checksums[number]
        return "" if offset == _ABSENT else self.data[offset : offset + 16].hex()
