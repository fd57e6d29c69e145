"""A PE file with Go code."""

from cidx.indexer.formats.go.code_object import GoObject, find_embedded_build_id, offer_go_table
from cidx.indexer.formats.pe.file import PeFile
from cidx.indexer.formats.pe.reader import PeObject
from cidx.indexer.model.objects import ProbeResult


class GoPeObject(GoObject, PeObject):
    pass


def add_go_support(result: ProbeResult, pe: PeFile) -> None:
    """Give `result` its function table, and Go's own build id if it refers to no PDB."""
    code = map(pe.get_section_blob, pe.code_sections)
    result.identity.build_id = result.identity.build_id or find_embedded_build_id(code)
    offer_go_table(result, GoPeObject)
