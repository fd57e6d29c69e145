"""Which objects the index holds, and under which names."""

from sqlalchemy import case

from cidx.core.enums import GRAPH_KIND
from cidx.store.schema.define import (
    add_index,
    define_address,
    define_integer,
    define_reference,
    define_shared_table,
    define_table,
    define_text,
    define_union_view,
)

objects = define_shared_table(
    "objects",
    "catalog",
    "one row for each build of a code object",
    define_text("path", "where it was read; inside another object, that one's path and its name there"),
    define_text("name", "the file name, or its name inside its parent"),
    define_text(
        "kind",
        "executable, shared, relocatable, archive, package, bundle, universal, overlay, raw, jit, kallsyms or graph",
    ),
    define_text("build_id", "the GNU build id in hex, or the format's equivalent", null=True),
    define_text("sha256", "of the file that its code came from, or else its debug information", null=True),
    define_integer("size", "of that file in bytes", null=True),
    define_text("arch", "x86-64, i386, aarch64, arm, riscv64 and so on", null=True),
    define_text("isa", "the instruction set that its code is in, unless marked otherwise", null=True),
    define_integer("bits", "32 or 64", null=True),
    define_integer("big_endian", "1 if its instructions are big-endian", null=True),
    define_text("cpu", "the processor model that it is decoded for, where that matters", null=True),
    define_text("target", "the GPU model, such as gfx90a:xnack- or sm_80", null=True),
    define_reference(
        "parent_id", "objects", "the archive, package, library or dump that holds it", null=True
    ),
    define_integer("member", "its index among its parent's members, from 0; null in a package", null=True),
    define_address("container_offset", "where it starts in its parent's file; null if compressed", null=True),
    define_text(
        "state", "current; superseded if only a label or other data keeps it; replaced in a history file"
    ),
    define_integer(
        "has_code", "1 if its code bytes are stored; 0 for a debug-only file or a lines-only build"
    ),
    define_integer("has_lines", "1 if it has line ranges"),
    define_text("decoder", "what decoded its instructions; null if nothing did", null=True),
    define_text("debug_path", "the separate debug file that was read", null=True),
    define_integer("memory_space", "raw image: mask of the memory spaces it is in; null for all", null=True),
    define_integer("trace_id", "raw image: the only trace source that sees it", null=True),
    define_integer("live_from", "JIT code: when it was loaded, in its dump's clock", null=True),
    define_integer("live_until", "JIT code: when other code replaced it", null=True),
    define_integer("lines_only", "1 if a lines-only build left out its code, or else null", null=True),
    define_text("indexed_at", "when a build last added to it, in UTC (ISO 8601)"),
    define_text("format", "of its file: elf, macho, pe, wasm, ar, zip, jit, raw and so on", null=True),
)
for _columns in ("parent_id member", "build_id", "sha256", "name"):
    add_index(objects, _columns)

# An imported graph has no file behind it: no build restores it, and it is not a member of its parent's file.
is_imported_graph = objects.c.kind == GRAPH_KIND
# A file in a package is matched, replaced and archived by itself, and its package may have a higher id.
is_packaged_file = objects.c.parent_id.is_not(None) & objects.c.member.is_(None) & ~is_imported_graph
container_id = case((~is_packaged_file, objects.c.parent_id))  # `parent_id`, unless that is a package

object_paths = define_table(
    "object_paths",
    "catalog",
    "every name that an object was given under",
    define_text("path", "absolute, as given and with links resolved"),
    define_text("name", "the path's last part"),
    define_text("label", "the label that pins the object under this path", null=True),
    define_integer("is_current", "0 once other content has been indexed at this path"),
    define_integer("size", "of the file at this path when it was read", null=True),
    define_text("sha256", "of that file", null=True),
    define_text(
        "stamp", "its inode and change times; null if they were too recent to vouch for it", null=True
    ),
    indexes=["path", "name", "sha256"],
)

define_union_view(
    "labels",
    "one row for each label and each object that --label selects, members included",
    [
        define_text("label", "as given to build --label"),
        define_integer("object_id", "the object"),
        define_text("name", "as in objects"),
        define_text("path", "as in objects"),
        define_text("target", "as in objects", null=True),
    ],
    """WITH RECURSIVE pinned(label, id) AS (
  SELECT label, object_id FROM object_paths WHERE label IS NOT NULL
  UNION SELECT p.label, o.id FROM pinned p CROSS JOIN objects o ON o.parent_id = p.id)
SELECT p.label, o.id, o.name, o.path, o.target FROM pinned p CROSS JOIN objects o ON o.id = p.id""",
)

problems = define_table(
    "problems",
    "catalog",
    "what a build could not read",
    define_text("kind", "damaged, unsupported, missing (a file that it refers to), no_decoder or member"),
    define_text("message", "what was lost, and why"),
)

provenance = define_table(
    "_provenance",
    "catalog",
    "what a later build needs to know to tell whether a file adds to an object",
    define_integer("image_grade", "0 without code bytes, 1 with segments only, 2 with sections"),
    define_text("code_digest", "of its code and addresses: a patched copy keeps the build id", null=True),
    define_integer("symbol_count", "the size of the fullest symbol tables read"),
    define_integer("debug_grade", "0 for no debug information, 1 for lines, 2 for lines and scopes"),
    define_text("debug_sha256", "of the file that the debug information came from", null=True),
    define_text("debug_link", "the file name in .gnu_debuglink", null=True),
    define_text(
        "awaited", "JSON object: the stamp of each path at which a debug file was read or searched for"
    ),
    define_integer("complete", "0 if members were left out or left undecoded"),
    define_text("digests", "JSON object: checksums of its layout, data and debug information", null=True),
    define_integer("is_image_outdated", "1 if an earlier format wrote its image and code layers", null=True),
    define_integer("is_debug_outdated", "1 if an earlier format wrote its debug layer", null=True),
    indexes=["debug_sha256"],
)

former_paths = define_shared_table(
    "_former_paths",
    "catalog",
    "the builds that each path has had",
    define_integer("root_id", "the object's id, in objects or in _history"),
    define_text("path", "as in object_paths"),
    define_text("name", "the path's last part"),
    define_text("sha256", "of the file that was at this path", null=True),
    define_text("replaced_at", "when other content was indexed at this path, in UTC (ISO 8601)"),
)
for _columns in ("root_id", "path", "name", "sha256"):
    add_index(former_paths, _columns)

history = define_shared_table(
    "_history",
    "catalog",
    "replaced objects and their members, which keep their ids; their rows are in the files of INDEX.history/",
    define_integer("root_id", "the outermost object that contains it, or itself"),
    define_text("file", "the name of the history file"),
    define_text("path", "as in objects"),
    define_text("build_id", "as in objects", null=True),
    define_text("debug_sha256", "as in _provenance", null=True),
    define_text("replaced_at", "when it lost its last path, in UTC (ISO 8601)"),
)
for _columns in ("root_id", "build_id", "debug_sha256"):
    add_index(history, _columns)
