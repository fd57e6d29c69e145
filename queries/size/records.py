"""Result records of the size reports."""

from typing import Literal, NamedTuple

from cidx.queries.base.records import Address

SizeKey = Literal["object", "target", "section", "directory", "file", "function", "template", "inlined"]


class SizeGroup(NamedTuple):
    """The bytes of code that share the value of each requested key. Other keys and unknown values are None.

    `count` is the number of functions that have bytes in the group; with the key `inlined`, of inlined copies.
    """

    size: int
    count: int  # type: ignore[assignment]
    object: str | None = None
    target: str | None = None
    section: str | None = None
    directory: str | None = None
    file: str | None = None
    function: str | None = None
    template: str | None = None
    inlined: str | None = None


class FunctionCopy(NamedTuple):
    object: str
    object_id: int
    address: Address
    function: str | None


class DuplicateFunction(NamedTuple):
    """Functions or kernels with the same code. `size` is that of one, and `redundant_size` that of the others."""

    function: str | None
    target: str | None
    is_kernel: bool
    size: int
    count: int  # type: ignore[assignment]
    redundant_size: int
    copies: tuple[FunctionCopy, ...]
