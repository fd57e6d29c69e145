"""The registry of formats, and probing a file with the matching format."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.binary.blobs import Blob, InputFile
from cidx.indexer.binary.compression import CompressedBlob, detect_file_compression
from cidx.indexer.binary.limits import CONTAINER_DEPTH
from cidx.indexer.model.objects import (
    Options,
    ProbeRequest,
    ProbeResult,
    Problem,
    SkippedInput,
    Source,
)

HEAD_SIZE = 4096


class Format(NamedTuple):
    """`signature` is a regular expression that matches the first bytes of a file in this format.

    `probe` is "module:function" within this package, imported on the first match. It takes a ProbeRequest and
    returns a ProbeResult, whose `opener` creates the CodeObject, or raises SkippedInput or BadInput.
    """

    name: str  # the value of `objects.format`, unless the probe sets that column
    signature: bytes
    probe: str
    may_be_compressed: bool = False  # also detect this format inside a compressed file
    # Its members are whole files, which a build unpacks. `probe` then names a `packages.members.MemberReader`.
    is_package: bool = False


class UnopenedPackage(SkippedInput):
    """A probe does not look into a package."""


def _make_elf_signature(machine: int) -> bytes:
    """Return the signature of ELF files in either byte order whose e_machine is `machine`, below 256."""
    return rb"\x7fELF.(?:\x01.{12}\x%02x\x00|\x02.{12}\x00\x%02x)" % (machine, machine)


_EM_CUDA, _EM_AMDGPU = 190, 224
# The first match wins.
FORMATS = (
    # First, because it starts with a file name, which can resemble any signature.
    Format(
        "tar", rb"[^\x7f].{256}ustar(?:\x0000|  \0)", "packages.tar:iter_tar_members", True, is_package=True
    ),
    Format("zip", rb"(?:JM\x01\0)?PK(?:\x03\x04|\x05\x06)", "packages.zip:iter_zip_members", is_package=True),
    Format("deb", rb"!<arch>\ndebian-binary", "packages.tar:iter_deb_members", is_package=True),
    Format("rpm", rb"\xed\xab\xee\xdb", "packages.rpm:iter_rpm_members", is_package=True),
    Format("cpio", rb"07070[12][0-9A-Fa-f]{104}", "packages.rpm:iter_cpio_members", True, is_package=True),
    Format("elf", _make_elf_signature(_EM_CUDA), "gpu.cubin:probe_cubin", may_be_compressed=True),
    Format("elf", _make_elf_signature(_EM_AMDGPU), "gpu.amd:probe_amd_object", may_be_compressed=True),
    Format("elf", rb"\x7fELF", "elf.probe:probe_elf", may_be_compressed=True),
    Format("macho", rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]", "macho.probe:probe_macho"),
    Format("macho", rb"\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x2c]", "macho.universal:probe_universal"),
    Format("macho", rb"dyld_v1 .{7}\0", "macho.probe:probe_shared_cache"),
    Format("pe", rb"MZ.{60}\0\0", "pe.probe:probe_pe"),
    Format(
        "pe",
        rb"Microsoft (?:C/C\+\+ (?:MSF 7|program database 2)\.00|MSFZ Container)\r\n|BSJB\x01\0",
        "pdb.probe:probe_pdb",
    ),
    Format(
        "pe", rb"(?:\x4c\x01|\x64[\x86\xaa]).{14}\0\0..[./]|\0\0\xff\xff\x02\0", "pe.probe:probe_coff_object"
    ),
    Format("wasm", rb"\0asm", "wasm.probe:probe_wasm", may_be_compressed=True),
    Format("ar", rb"!<arch>\n", "archive:probe_archive"),
    Format("bundle", rb"__CLANG_OFFLOAD_BUNDLE__|CCOB|\x50\xed\x55\xba", "gpu.containers:probe_container"),
    Format("jit", rb"DTiJ|JiTD", "jit.jitdump:probe_jitdump"),
    Format(
        "kallsyms",
        rb"(?:\xef\xbb\xbf)?\s*[0-9a-fA-F]{8,16}[ \t]+[A-Za-z][ \t]"
        rb"|(?:\xff\xfe|\xfe\xff\0)(?:\s\0)*(?:[0-9a-fA-F]\0){8}",
        "kallsyms:probe_kallsyms",
        may_be_compressed=True,
    ),
    Format("jit", rb"[^\0]+\Z", "jit.detect:probe_text"),
)


def _find_format(head: bytes) -> Format | None:
    return next((entry for entry in FORMATS if re.match(entry.signature, head, re.DOTALL)), None)


def has_signature(head: bytes) -> bool:
    """Return whether a file that starts with `head` has the signature of a format, and is not merely text."""
    return _find_format(head) not in (None, FORMATS[-1])


def detect_format(blob: Blob) -> Format | None:
    """Return the format of the file in `blob`. If it is compressed, only its first chunk is decompressed."""
    if method := detect_file_compression(blob):
        file_format = _find_format(
            next(CompressedBlob(blob, "the file", method).iter_chunks(), b"")[:HEAD_SIZE]
        )
        return file_format if file_format and file_format.may_be_compressed else None
    return _find_format(blob.read(0, HEAD_SIZE))


def load_function(file_format: Format) -> Any:
    module, _, function = file_format.probe.partition(":")
    return getattr(import_module(f".{module}", __package__), function)


def _reject_package(file_format: Format) -> None:
    if file_format.is_package:
        raise UnopenedPackage(f"a {file_format.name} file, which is unpacked only if it is named as a file")


def _add_gpu_members(parent: ProbeResult, request: ProbeRequest, blobs: Sequence[Blob]) -> None:
    from cidx.indexer.formats.gpu.containers import add_gpu_members  # most builds have no GPU code

    add_gpu_members(parent, request, blobs)


@contextmanager
def translate_parse_errors(probe_results: list[ProbeResult]) -> Iterator[None]:
    """Convert parser exceptions to BadInput, and close the files of `probe_results` on exit.

    Raises BadInput if one of those files was modified while it was read.
    """
    stores = [result.source.compressed_blob.blob.store for result in probe_results]
    files = [store for store in stores if isinstance(store, InputFile)]
    try:
        yield
        for input_file in files:
            input_file.check_unchanged()
    except PARSE_ERRORS as error:
        raise BadInput(f"truncated or damaged: {describe_read_error(error)}") from error
    except MemoryError as error:
        raise BadInput("there is not enough memory to read it") from error
    except OSError as error:
        raise BadInput(describe_read_error(error)) from error
    finally:
        for input_file in files:
            input_file.close()


def _probe(source: Source, path: str, name: str, options: Options) -> ProbeResult:
    if source.depth > CONTAINER_DEPTH:
        raise BadInput(f"containers nest over {CONTAINER_DEPTH} deep")
    blob = source.open()
    head = blob.read(0, HEAD_SIZE)
    file_format = _find_format(head)
    if file_format is None:
        raise SkippedInput("not a code object" if head else "empty")
    _reject_package(file_format)
    probe: Callable[[ProbeRequest], ProbeResult] = load_function(file_format)
    source = source._replace(depth=source.depth + 1)
    result = probe(ProbeRequest(blob, source, path, name, options, _add_member, _add_gpu_members))
    if not options.is_for_lookup:
        result.identity.sha256 = result.identity.sha256 or blob.compute_sha256()
    format_name = result.columns.setdefault("format", file_format.name)
    for member in result.members:
        member.columns.setdefault("format", format_name)  # JIT code and overlays have no probe of their own
    return result


def _add_member(
    parent: ProbeResult, source: Source, path: str, name: str, options: Options
) -> ProbeResult | None:
    """Probe `source` and add it to `parent.members`. A damaged member is added to `parent.problems` instead."""
    try:
        with translate_parse_errors([]):
            member = _probe(source, path, name, options)
    except SkippedInput:
        return None
    except BadInput as error:
        parent.problems.append(Problem("member", f"{name} was left out: {error}"))
        return None
    is_uncompressed = (
        source.compressed_blob.method is None and source.compressed_blob is parent.source.compressed_blob
    )
    member.columns["container_offset"] = source.offset - parent.source.offset if is_uncompressed else None
    member.columns["member"] = len(parent.members)
    parent.members.append(member)
    return member


def probe_blob(blob: Blob, path: str, options: Options, name: str | None = None) -> ProbeResult:
    """Probe `blob`, which may be compressed. Raises Skipped or BadInput."""
    with translate_parse_errors([]):
        method = detect_file_compression(blob)
        compressed_blob = CompressedBlob(blob, "the file", method)
        if method:  # as kernel modules are
            if (inner_format := detect_format(blob)) is None:
                raise SkippedInput("not a code object")
            _reject_package(inner_format)
        result = _probe(Source(compressed_blob), path, name or os.path.basename(path), options)
        if method:
            result.identity.sha256, result.size = blob.compute_sha256(), blob.size
    return result


def probe_files(
    paths: list[str], options: Options, names: Sequence[str | None] = ()
) -> list[ProbeResult | SkippedInput | BadInput]:
    """Probe `paths` in one task, since most files take less time than a task's round trip.

    `names` has the name of each file that is a copy under another name.
    """
    results: list[ProbeResult | SkippedInput | BadInput] = []
    for path, name in zip(paths, names or [None] * len(paths), strict=True):
        try:
            with translate_parse_errors([]):
                result = probe_blob(Blob.from_file(path), path, options, name)
            # Close the file until it is indexed: a build may have more files than the open file limit.
            with translate_parse_errors([result, *filter(None, [result.debug_file])]):
                results.append(result)
        except (SkippedInput, BadInput) as error:
            results.append(type(error)(str(error)))
    return results
