"""Functions and kernels whose code is present more than once."""

from collections import defaultdict

from cidx.core.addresses import to_unsigned
from cidx.core.demangle import STUB_SUFFIX
from cidx.queries.base.lines_only import notify_lines_only
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.size.records import DuplicateFunction, FunctionCopy

# Every library has its own stub for each import.
_FUNCTIONS = f"""
SELECT f.fingerprint, f.size, o.target, o.id, f.address, f.name
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value CROSS JOIN functions f ON f.object_id = o.id
WHERE f.fingerprint IS NOT NULL AND coalesce(f.name, '') NOT GLOB '*{STUB_SUFFIX}'
"""
_KERNELS = "SELECT k.object_id, k.address FROM json_each(?) j CROSS JOIN kernels k ON k.object_id = j.value"
_OUTDATED_PATHS = """
SELECT o.path FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value
CROSS JOIN _provenance v ON v.object_id = o.id WHERE v.is_image_outdated LIMIT 1
"""


def find_duplicates(session: Session, object_ids: list[int]) -> list[DuplicateFunction]:
    """Return the sets of functions with one fingerprint, size and GPU target, the most redundant bytes first."""
    ids = [format_json_array(object_ids)]
    notify_lines_only(session, object_ids, "fingerprints")
    for path in session.fetch_column(_OUTDATED_PATHS, ids):
        session.notify_once(f'{path} was indexed without fingerprints; run "cidx build" on it again')
    rows_by_code = defaultdict(list)
    for row in session.fetch_rows(_FUNCTIONS, ids):
        rows_by_code[row[:3]].append(row[3:])
    kernel_entries = set(session.fetch_rows(_KERNELS, ids))
    duplicates = []
    for (_, size, target), rows in rows_by_code.items():
        if len(rows) > 1:
            copies = tuple(
                FunctionCopy(session.get_object_path(object_id), object_id, to_unsigned(address), name)
                for object_id, address, name in rows
            )
            name = next((copy.function for copy in copies if copy.function), None)
            is_kernel = any(row[:2] in kernel_entries for row in rows)
            duplicates.append(
                DuplicateFunction(name, target, is_kernel, size, len(rows), size * (len(rows) - 1), copies)
            )
    return sorted(duplicates, key=lambda duplicate: -duplicate.redundant_size)
