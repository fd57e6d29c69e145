"""Call-frame information, for unwinding the stacks in a core file. cidx/unwind/chunks.py defines the encoding."""

from sqlalchemy import Table

from cidx.store.schema.define import Layer, define_address, define_blob, define_integer, define_table


def _define_chunk_table(name: str, layer: Layer, description: str) -> Table:
    return define_table(
        name,
        layer,
        description,
        define_address("address", "where its first function starts"),
        define_integer("size", "bytes of code up to the end of its last function"),
        define_blob("entries", "the call-frame instructions of a run of functions, compressed"),
        indexes=["object_id address"],
    )


call_frames = _define_chunk_table("_call_frames", "image", "the call-frame information of .eh_frame")
debug_call_frames = _define_chunk_table(
    "_debug_call_frames", "debug", "the call-frame information of .debug_frame"
)
