"""A Mach-O file with Go code."""

from cidx.indexer.formats.go.code_object import GoObject, find_embedded_build_id, offer_go_table
from cidx.indexer.formats.macho.file import MachOFile
from cidx.indexer.formats.macho.reader import MachOObject
from cidx.indexer.model.objects import ProbeResult


class GoMachOObject(GoObject, MachOObject):
    pass


def add_go_support(result: ProbeResult, macho: MachOFile) -> None:
    """Give `result` its function table, and Go's own build id if it has no UUID."""
    code = (macho.get_contents(section) for section in macho.sections if section.is_code)
    result.identity.build_id = result.identity.build_id or find_embedded_build_id(code)
    offer_go_table(result, GoMachOObject)
