"""The SQLAlchemy models."""

import pytest
from sqlalchemy import func, select, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

import cidx
from cidx import models
from cidx.models import Function, Instruction, LineRange, Object, Symbol
from tests.support import (
    SOURCES,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    query_database,
)


@pytest.fixture
def session(kernel_db):
    engine = models.engine(kernel_db)
    with Session(engine) as session:
        yield session
    engine.dispose()


def test_addresses_are_unsigned_in_parameters_and_results(session, kernel):
    outer = get_symbol_address(kernel, "outer")
    symbol = session.scalars(select(Symbol).where(Symbol.address == outer)).one()
    assert (symbol.name, symbol.address, symbol.object.name) == ("outer", outer, "kernel")
    assert f"address={outer:#x}" in repr(symbol)
    assert session.scalar(select(func.max(Function.address)).where(Function.address.in_([outer]))) == outer


def test_instruction_is_found_by_its_key(session, kernel):
    row = session.get(Instruction, (1, get_symbol_address(kernel, "probe")))
    assert (row.mnemonic, row.bytes, row.function, row.inlined_function) == ("nop", b"\x90", "outer", "inner")
    assert row.line == find_marker_line(SOURCES / "inlined.h", "PROBE")


def test_models_join(session, kernel):
    body = get_symbol_range(kernel, "outer")
    size = select(func.sum(LineRange.end_address - LineRange.start_address)).join(LineRange.object)
    within = size.where(Object.name == "kernel", LineRange.start_address.between(body[0], body[-1]))
    assert session.scalar(within) == len(body)


def test_every_public_relation_has_a_model_that_loses_no_row(work):
    db = build_test_index(work.run_gxx("-O2", "-g", "-shared", "-fPIC", SOURCES / "ledger.cc")).db
    names = "SELECT name FROM sqlite_schema WHERE type != 'index' AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*'"
    assert {(name,) for name in models.MODELS} == set(query_database(db, names))
    with Session(models.engine(db)) as session:
        for name, model in models.MODELS.items():
            assert getattr(models, model.__name__) is model
            columns = model.__table__.columns.keys()
            rows = [
                tuple(getattr(record, column) for column in columns)
                for record in session.scalars(select(model))
            ]
            assert rows == query_database(db, f"SELECT * FROM {name}"), name


def test_engine_is_read_only_and_requires_an_index(session, work):
    with pytest.raises(OperationalError, match="readonly"):
        session.execute(text("DELETE FROM symbols"))
    with pytest.raises(cidx.NotAnIndex):
        models.engine(work / "absent.db")
