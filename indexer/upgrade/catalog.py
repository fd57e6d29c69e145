"""Format 2 corrections to the catalog tables."""

import sqlite3

_CONVERT_DEBUG_PATHS_TO_SIGNATURES = """
UPDATE _provenance SET awaited = (SELECT json_group_object(value, NULL) FROM json_each(awaited))
"""
# Of the digests, only the layout can be derived. The next build reads the others from the file.
_DERIVE_LAYOUT_DIGESTS = """
UPDATE _provenance SET digests = iif(image_grade = 0, NULL, json_object('layout', (
  SELECT coalesce(group_concat(segment, ';'), '') FROM (
    SELECT printf('%x,%x,%x,%x', address, size, file_offset, flags) AS segment FROM segments
    WHERE object_id = _provenance.object_id AND type = 'LOAD' ORDER BY id))))
WHERE object_id IN (SELECT id FROM objects WHERE parent_id IS NULL AND kind IN ('executable', 'shared', 'relocatable'))
"""
_DERIVE_FORMATS = """
UPDATE objects SET format = CASE WHEN kind IN ('bundle', 'jit', 'raw') THEN kind WHEN kind = 'archive' THEN 'ar'
  WHEN kind != 'graph' THEN 'elf' END
"""
# What format 2 adds cannot be derived from rows, so the next build that has the files writes these layers again.
_MARK_OUTDATED_LAYERS = """
UPDATE _provenance
SET complete = 0, is_image_outdated = nullif(image_grade > 0, 0), is_debug_outdated = nullif(debug_grade > 0, 0)
"""


def migrate_catalog(connection: sqlite3.Connection) -> None:
    connection.execute(_CONVERT_DEBUG_PATHS_TO_SIGNATURES)
    connection.execute(_DERIVE_LAYOUT_DIGESTS)
    connection.execute(_DERIVE_FORMATS)
    connection.execute(_MARK_OUTDATED_LAYERS)
