"""Decoding a chunk of a cubin's code sections with one run of nvdisasm."""

from typing import NamedTuple

from cidx.core.errors import DecoderUnavailable
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.model.objects import DecodeTask, ExternalDecoding, Problem
from cidx.isa.arch.sass import Listing
from cidx.isa.decoders.nvdisasm import Nvdisasm


class CubinCode(NamedTuple):
    cubin: Blob
    target: str
    sections: dict[str, int]  # the address of each code section, by name
    functions: dict[str, int]
    symbol_indexes: dict[int, int]  # of each code section's function, by the section's address
    has_debug_info: bool

    def decode(self, task: DecodeTask) -> ExternalDecoding:
        start, end = task.runs[0].start, task.runs[-1].end
        requested_addresses = [address for address in self.sections.values() if start <= address < end]
        can_filter = len(requested_addresses) < len(self.sections) and all(
            address in self.symbol_indexes for address in requested_addresses
        )
        symbols = [self.symbol_indexes[address] for address in requested_addresses] if can_filter else []
        text, problem = "", None
        try:
            text = Nvdisasm(self.target).disassemble(self.cubin.iter_chunks(), symbols)
        except DecoderUnavailable as error:
            problem = Problem("no_decoder", str(error))
        listing = Listing(text, self.sections, self.functions)
        for run in task.runs:
            listing.add_code(task.memory.read(run.start, run.end - run.start), run.start)
        labels = listing.get_block_starts(self.has_debug_info)
        return ExternalDecoding(
            listing.to_decoded(), listing.jump_tables, listing.external_callees, labels, problem
        )
