"""Write the reference part of schema.md from the schema. Run `python -m docs.schema_tables` after changing it."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Table

from cidx.store.schema.define import list_public_relations

PAGE = Path(__file__).with_name("schema.md")
MARK = "<!-- The rest is written by `python -m docs.schema_tables`. -->\n"


def _escape_cell(text: str | None) -> str:
    return "".join(f"\\{character}" if character in "|<*" else character for character in text or "")


def _get_relation_kind(relation: Table) -> str:
    return "view" if "select" in relation.info else "table"


def _format_section(relation: Table) -> Iterator[str]:
    meaning = _escape_cell(relation.comment)
    yield f"\n### {relation.name}\n\n{meaning[0].upper()}{meaning[1:]}."
    keys = [relation.primary_key, *sorted(relation.indexes, key=lambda index: str(index.name))]
    if key_texts := [f"`({', '.join(key.columns.keys())})`" for key in keys if key.columns]:
        yield f"Indexed by {', '.join(key_texts)}."
    yield "\n| column | type | meaning |\n|---|---|---|"
    for column in relation.columns:
        kind = "address" if column.info.get("address") else str(column.type).lower()
        yield f"| `{column.name}` | {kind}{' or null' * bool(column.nullable)} | {_escape_cell(column.comment)} |"


def render_page() -> str:
    relations = list_public_relations()
    lines = ["\n| relation | kind | holds |\n|---|---|---|"]
    lines += [
        f"| [`{relation.name}`](#{relation.name}) | {_get_relation_kind(relation)} | {_escape_cell(relation.comment)} |"
        for relation in relations
    ]
    lines += [line for relation in relations for line in _format_section(relation)]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_page())
