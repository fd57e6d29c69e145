"""Raw images: memory dumps and firmware, each a file that is loaded at a given address."""

import os
from collections.abc import Iterable
from functools import partial

from cidx.core.addresses import to_signed
from cidx.core.errors import BadInput, BadRequest
from cidx.core.file_stamps import get_stable_stat_signature
from cidx.core.memory_spaces import MemorySpace, parse_memory_space, validate_trace_id
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.build.inputs import Entry, make_failure_outcome
from cidx.indexer.formats.raw import FlatCode, make_machine_columns
from cidx.indexer.formats.registry import translate_parse_errors
from cidx.indexer.model.objects import BuildIdentity, ProbeResult, Source
from cidx.indexer.report import Listener
from cidx.isa.model import Machine
from cidx.isa.registry import (
    INSTRUCTION_SETS,
    VARIANTS,
    create_classifier,
    has_big_endian_code,
    resolve_isa_name,
)
from cidx.store.connection import StrPath


def make_image_entries(
    images: Iterable[tuple[StrPath, int]],
    machine: Machine,
    memory_space: MemorySpace,
    trace_id: int | None,
    notify_listener: Listener,
) -> list[Entry]:
    mask, trace_id = parse_memory_space(memory_space), validate_trace_id(trace_id)
    alignment = create_classifier(machine).alignment
    entries = []
    for file, address in images:
        name = os.path.abspath(file)
        if not 0 <= address < _get_address_space_size(machine) or address % alignment:
            raise BadRequest(f"{name}: no {machine.isa} instruction can start at {address:#x}")
        try:
            entries.append(_make_image_entry(name, address, machine, mask, trace_id))
        except BadInput as error:
            notify_listener(make_failure_outcome(name, error), 0)
    return entries


def make_raw_machine(name: str, big_endian: bool, cpu: str) -> Machine:
    isa = resolve_isa_name(name)
    machine = Machine(isa, big_endian, cpu)
    if cpu and (isa, cpu) not in VARIANTS:
        supported_isas = [name for name, model in VARIANTS if model == cpu]
        raise BadRequest(f"{cpu} runs {' or '.join(supported_isas) or 'no known instruction set'}, not {isa}")
    if big_endian and not has_big_endian_code(machine):
        raise BadRequest(f"{isa} instructions are never big-endian, whatever the order of data")
    return machine._replace(big_endian=has_big_endian_code(machine))


def _get_address_space_size(machine: Machine) -> int:
    return 1 << INSTRUCTION_SETS[machine.isa].address_bits


def _make_image_entry(
    path: str, address: int, machine: Machine, memory_space: int | None, trace_id: int | None
) -> Entry:
    with translate_parse_errors([]):
        stat_signature = get_stable_stat_signature(os.stat(path))
        blob = Blob.from_file(path)
        if not blob.size:
            raise BadInput("it is empty")
        if address + blob.size > _get_address_space_size(machine):
            raise BadInput(f"at {address:#x} it runs past the last address of {machine.isa}")
        sha256 = blob.compute_sha256()
    # A file may be loaded at several addresses or in several memory spaces; each mapping is an object.
    path_suffix = f"@{address:#x}"
    path_suffix += "" if memory_space is None else f",space={memory_space:#x}"
    path_suffix += "" if trace_id is None else f",trace={trace_id}"
    opener = partial(FlatCode, address=to_signed(address), size=blob.size)
    probe_result = ProbeResult(
        opener,
        Source(CompressedBlob(blob)),
        path,
        os.path.basename(path),
        "raw",
        blob.size,
        BuildIdentity(sha256),
    )
    probe_result.machine, probe_result.estimated_cost = machine, blob.size
    probe_result.identity.code_digest = f"{sha256}{path_suffix} {tuple(machine)}"
    probe_result.columns = {
        **make_machine_columns(machine),
        "format": "raw",
        "memory_space": memory_space,
        "trace_id": trace_id,
    }
    return Entry(probe_result, [path + path_suffix], stat_signature)
