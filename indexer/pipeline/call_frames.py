"""The rows of call-frame information, each in the layer of the file that it came from."""

from collections.abc import Iterator

from cidx.indexer.model.objects import Batch, CodeObject
from cidx.unwind.chunks import make_chunks
from cidx.unwind.entries import Fde


def _make_batch(table: str, fdes: list[Fde], image: CodeObject) -> Batch:
    code = [region for region in image.regions if region.executable]
    chunks = make_chunks(fdes, code[0].address, code[-1].address + code[-1].size) if fdes and code else []
    return Batch.from_rows(table, "address size entries", chunks)


def iter_call_frame_batches(
    files: list[CodeObject], image: CodeObject, writes_image: bool, debug: CodeObject | None
) -> Iterator[Batch]:
    """Yield the chunks of the layers that are being written. `debug` is the one of `files` for the debug layer.

    The image layer also takes a .debug_frame that the debug layer does not: that of a file without lines, or of an
    object whose lines were indexed in format 1.
    """
    debug_fdes = debug.read_debug_fdes() if debug else []
    yield _make_batch("_debug_call_frames", debug_fdes, image)
    if writes_image:
        other_fdes = [fde for file in files if file is not debug for fde in file.read_debug_fdes()]
        yield _make_batch("_call_frames", image.read_fdes() + other_fdes, image)
