"""Removing AArch64's pointer-authentication code, which fills the bits above a virtual address except bit 55."""

from cidx.core.addresses import ADDRESS_MASK

# The sizes of a virtual address that Linux, Android and macOS use, in bits.
ADDRESS_WIDTHS = (48, 47, 42, 39)
_KERNEL_BIT = 1 << 55


def strip_authentication_code(address: int, width: int = ADDRESS_WIDTHS[0]) -> int:
    """Return the unsigned `address` with each bit from `width` upward set to bit 55."""
    upper_bits = ADDRESS_MASK >> width << width
    return address | upper_bits if address & _KERNEL_BIT else address & ~upper_bits


def list_stripped_addresses(address: int) -> list[int]:
    """Return what `address` is without its code under each address width, widest first; `[]` if it has no code."""
    if address == strip_authentication_code(address) or not 0 <= address <= ADDRESS_MASK:
        return []
    return list(dict.fromkeys(strip_authentication_code(address, width) for width in ADDRESS_WIDTHS))
