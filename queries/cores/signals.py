"""Naming the signal of a core, with Linux's numbers, which x86-64 and AArch64 share."""

import signal

from cidx.corefile.notes import ProcessNotes
from cidx.queries.cores.records import CoreSignal

_NAMES = {member.value: member.name for member in signal.Signals}
_SENDER_CODES = {0: "SI_USER", 0x80: "SI_KERNEL", -1: "SI_QUEUE", -2: "SI_TIMER", -6: "SI_TKILL"}
# The values of si_code from 1, for the signals whose si_addr is the address of a fault.
_FAULT_CODES = {
    "SIGILL": "ILL_ILLOPC ILL_ILLOPN ILL_ILLADR ILL_ILLTRP ILL_PRVOPC ILL_PRVREG ILL_COPROC ILL_BADSTK",
    "SIGFPE": "FPE_INTDIV FPE_INTOVF FPE_FLTDIV FPE_FLTOVF FPE_FLTUND FPE_FLTRES FPE_FLTINV FPE_FLTSUB",
    "SIGSEGV": "SEGV_MAPERR SEGV_ACCERR SEGV_BNDERR SEGV_PKUERR SEGV_ACCADI SEGV_ADIDERR SEGV_ADIPERR"
    " SEGV_MTEAERR SEGV_MTESERR SEGV_CPERR",
    "SIGBUS": "BUS_ADRALN BUS_ADRERR BUS_OBJERR BUS_MCEERR_AR BUS_MCEERR_AO",
    "SIGTRAP": "TRAP_BRKPT TRAP_TRACE TRAP_BRANCH TRAP_HWBKPT",
}


def describe_signal(notes: ProcessNotes) -> CoreSignal | None:
    """Return the signal in `notes`, or None if the core is a snapshot of a running process."""
    number = notes.threads[0].signal_number or (notes.signal.number if notes.signal else 0)
    if number in (0, signal.SIGSTOP):  # a debugger attaches with SIGSTOP
        return None
    name = _NAMES.get(number, f"SIG{number}")
    if notes.signal is None or notes.signal.number != number:
        return CoreSignal(number, name, None, None)
    fault_code = dict(enumerate(_FAULT_CODES.get(name, "").split(), 1)).get(notes.signal.code)
    if fault_code:
        return CoreSignal(number, name, fault_code, notes.signal.address)
    return CoreSignal(number, name, _SENDER_CODES.get(notes.signal.code), None)
