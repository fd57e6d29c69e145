"""Records as JSON. Addresses become hex strings, and a field that has its default value is omitted
unless it is annotated "always shown".
"""

from json.encoder import encode_basestring_ascii
from typing import Any, Final, final, get_args

from librt.strings import StringWriter
from mypy_extensions import i64

_REQUIRED: Final = object()
_MIN_CACHED_LENGTH: Final = 16  # a shorter string is as fast to escape again as to look up


def is_address(annotation: object) -> bool:
    return annotation == "address" or any(is_address(part) for part in get_args(annotation))


@final
class _RecordLayout:
    def __init__(self, record_type: Any) -> None:
        self.keys: list[str] = [f'"{name.removesuffix("_")}": ' for name in record_type._fields]
        self.are_addresses: list[bool] = [
            is_address(record_type.__annotations__[name]) for name in record_type._fields
        ]
        self.defaults: list[object] = [
            _REQUIRED
            if "always shown" in get_args(record_type.__annotations__[name])
            else record_type._field_defaults.get(name, _REQUIRED)
            for name in record_type._fields
        ]


@final
class JsonEncoder:
    """Encodes a batch of records. Their names and paths repeat, so each string is escaped once."""

    def __init__(self) -> None:
        self._text = StringWriter()
        self._layouts: dict[object, _RecordLayout] = {}
        self._strings: dict[str, str] = {}

    def encode_line(self, record: object) -> str:
        self._text = StringWriter()
        self._write(record, False)
        self._text.write("\n")
        return self._text.getvalue()

    def _write(self, value: object, as_address: bool) -> None:
        text = self._text
        if isinstance(value, str):
            escaped = (
                encode_basestring_ascii(value)
                if len(value) < _MIN_CACHED_LENGTH
                else self._strings.get(value)
            )
            if escaped is None:
                escaped = self._strings[value] = encode_basestring_ascii(value)
            text.write(escaped)
        elif value is None:
            text.write("null")
        elif isinstance(value, bool):
            text.write("true" if value else "false")
        elif isinstance(value, int):
            if as_address:
                text.write('"')
                text.write(hex(value))
                text.write('"')
            else:
                text.write(str(value))
        elif isinstance(value, float):
            text.write(repr(value).replace("inf", "9e999"))
        elif isinstance(value, dict):
            self._write_mapping(value)
        elif type(value) is tuple or isinstance(value, list):
            self._write_sequence(tuple(value), as_address)
        elif isinstance(value, tuple):
            self._write_record(value)
        else:
            text.write(f'"{bytes.hex(value)}"')  # type: ignore[arg-type]

    def _write_sequence(self, values: tuple[object, ...], as_address: bool) -> None:
        self._text.write("[")
        for index in range(i64(len(values))):
            if index > 0:
                self._text.write(", ")
            self._write(values[index], as_address)
        self._text.write("]")

    def _write_mapping(self, values: dict[str, object]) -> None:
        separator = "{"
        for key, value in values.items():
            self._text.write(separator)
            self._write(key, False)
            self._text.write(": ")
            self._write(value, False)
            separator = ", "
        self._text.write("}" if values else "{}")

    def _write_record(self, record: tuple[object, ...]) -> None:
        layout = self._layouts.get(type(record))
        if layout is None:
            layout = self._layouts[type(record)] = _RecordLayout(type(record))
        separator = "{"
        for index in range(i64(len(record))):
            value = record[index]
            default = layout.defaults[index]
            if default is _REQUIRED or (value is not default and value != default):
                self._text.write(separator)
                self._text.write(layout.keys[index])
                self._write(value, layout.are_addresses[index])
                separator = ", "
        self._text.write("}")
