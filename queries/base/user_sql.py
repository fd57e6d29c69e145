"""Running user-supplied SQL, with read-only access to the index and no access to other files."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from cidx.core.addresses import to_signed
from cidx.core.errors import BadRequest, CidxError
from cidx.queries.base.schema_info import suggest_schema_names
from cidx.queries.base.sql_script import distribute_parameters, split_statements
from cidx.store.connection import make_index_error, open_read_only

Parameters = Mapping[str, Any] | Sequence[Any]
_USER_ERROR_CODES = (
    0,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_SCHEMA,  # a syntax error can have this code before the schema is loaded
    sqlite3.SQLITE_RANGE,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
)


class Rows:
    """The streamed result of a statement. Addresses are signed, as stored: see `to_unsigned`."""

    def __init__(self, path: str, script: str, parameters: Parameters) -> None:
        if "\0" in script:
            raise BadRequest("SQL: the script contains NUL characters; save it as UTF-8")
        statements = split_statements(script)
        if not statements:
            raise BadRequest("SQL: there is no statement to run")
        signed_parameters = _to_signed_parameters(parameters)
        bindings: Sequence[Parameters] = (
            [signed_parameters] * len(statements)
            if isinstance(signed_parameters, Mapping)
            else distribute_parameters(statements, signed_parameters)
        )
        self._path = path
        self._connection = open_read_only(path)
        self._connection.set_authorizer(_check_authorization)
        try:
            self._cursor = self._connection.execute("BEGIN")
            # Statements before the last may set up temporary tables and views.
            for statement, binding in zip(statements, bindings, strict=True):
                self._cursor = self._connection.execute(statement, binding)
        except (sqlite3.Error, OverflowError, ValueError) as error:
            with closing(self._connection):
                raise self._translate_error(error, script) from error
        self.columns = tuple(column[0] for column in self._cursor.description or ())

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        with closing(self._connection):
            try:
                while rows := self._cursor.fetchmany(256):
                    yield from rows
            except sqlite3.Error as error:
                raise self._translate_error(error) from error

    def _translate_error(self, error: Exception, script: str = "") -> CidxError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH) or "not authorized" in str(error):
            return BadRequest("cidx sql is read-only; use sqlite3 to add tables of your own")
        if isinstance(error, sqlite3.Error) and code not in _USER_ERROR_CODES:
            return make_index_error(error, self._path)
        return BadRequest(f"SQL: {error}{suggest_schema_names(self._connection, script, str(error))}")


def _check_authorization(action: int, *details: str | None) -> int:
    """Deny ATTACH and VACUUM INTO, which would create files."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _to_signed_parameters(parameters: Parameters) -> Parameters:
    def convert_value(value: Any) -> Any:
        return to_signed(value) if isinstance(value, int) and value < 1 << 64 else value

    if isinstance(parameters, Mapping):
        return {name: convert_value(value) for name, value in parameters.items()}
    return [convert_value(value) for value in parameters]
