"""How Linux saves the registers of each supported machine. Registers have their DWARF numbers."""

import struct
from typing import NamedTuple


class RegisterLayout(NamedTuple):
    """Consecutive 64-bit registers from `offset` in a structure. None is one that unwinding does not use."""

    offset: int
    numbers: tuple[int | None, ...]

    @property
    def size(self) -> int:
        """The offset of the end of the registers."""
        return self.offset + 8 * len(self.numbers)

    def unpack(self, data: bytes) -> dict[int, int]:
        values = struct.unpack_from(f"<{len(self.numbers)}Q", data, self.offset)
        return {
            number: value for number, value in zip(self.numbers, values, strict=True) if number is not None
        }


class Machine(NamedTuple):
    arch: str  # as in objects.arch
    pc: int
    stack_pointer: int
    frame_pointer: int
    link_register: int | None  # None if a call pushes its return address
    status_layout: RegisterLayout  # in NT_PRSTATUS
    signal_layout: RegisterLayout  # from the stack pointer at a signal trampoline
    sigreturn_codes: tuple[bytes, ...]  # the instructions of that trampoline
    authentication_mask: (
        int  # the bits of a return address that may be a signature, unless the core says which
    )


_X86_64 = Machine(
    "x86-64",
    pc=16,
    stack_pointer=7,
    frame_pointer=6,
    link_register=None,
    # struct user_regs_struct: r15 to r12, rbp, rbx, r11 to r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip, cs, eflags, rsp
    status_layout=RegisterLayout(
        112, (15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, None, 16, None, None, 7)
    ),
    # struct sigcontext in struct ucontext: r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip
    signal_layout=RegisterLayout(40, (*range(8, 16), 5, 4, 6, 3, 1, 0, 2, 7, 16)),
    # mov rax (or eax), 15; syscall
    sigreturn_codes=(bytes.fromhex("48c7c00f000000 0f05"), bytes.fromhex("b80f000000 0f05")),
    authentication_mask=0,
)
_AARCH64 = Machine(
    "aarch64",
    pc=32,
    stack_pointer=31,
    frame_pointer=29,
    link_register=30,
    status_layout=RegisterLayout(112, tuple(range(33))),  # x0 to x30, sp, pc
    # The same, after siginfo_t (128 bytes), the start of struct ucontext (176) and the fault address.
    signal_layout=RegisterLayout(128 + 176 + 8, tuple(range(33))),
    # mov x8 (or w8), #139; svc #0
    sigreturn_codes=(bytes.fromhex("681180d2 010000d4"), bytes.fromhex("68118052 010000d4")),
    authentication_mask=0xFFFF << 48,
)
MACHINES = {62: _X86_64, 183: _AARCH64}  # by e_machine
