"""The extents of functions in .eh_frame, which stripping keeps."""

from mypy_extensions import i64

from cidx.core.columns import new_record
from cidx.indexer.model.objects import Extent, Problem
from cidx.unwind.entries import Fde, FrameSection, read_eh_frame


def list_fde_extents(fdes: list[Fde]) -> list[Extent]:
    """Return the functions of `fdes`. A signal trampoline's FDE is omitted: it starts inside another instruction."""
    return [new_record(Extent, ("", [(fde.start, fde.end)])) for fde in fdes if not fde.cie.is_signal_frame]


def list_section_problems(section: FrameSection, name: str) -> list[Problem]:
    """Return the problems for the unreadable entries of `section`, which has the section name `name`."""
    problems: list[Problem] = []
    if section.damage is not None:
        offset, cause = section.damage
        problems.append(
            Problem("damaged", f"the functions from {name}+{hex(offset)} on were left out: {cause}")
        )
    if section.has_unsupported_cie:
        message = f"functions in {name} were left out: their augmentation or pointer encoding is unknown"
        problems.append(Problem("unsupported", message))
    return problems


def read_unwind_extents(
    data: bytes, address: i64, address_size: i64, big_endian: bool
) -> tuple[list[Extent], list[Problem]]:
    """Return the function extents in the .eh_frame `data`, and the problems for unreadable entries."""
    section = read_eh_frame(data, address, address_size, big_endian)
    return list_fde_extents(section.fdes), list_section_problems(section, ".eh_frame")
