"""Find the functions and the calls that do not return.

Any return in a body counts, whether or not it is reachable from the entry: no edge reaches an exception
handler, and a handler may contain a function's only return.
"""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_filled_column
from cidx.core.enums import CALL, DATA, INDIRECT, RETURN
from cidx.indexer.analysis.cfg.known_functions import NO_RETURN, NO_RETURN_BY_DEFAULT
from cidx.indexer.analysis.cfg.model import NONE
from cidx.indexer.analysis.cfg.program import HAS_ALL_CASES, NO_RETURN_CALL, TAIL, Program
from cidx.indexer.analysis.cfg.transfers import ENDS_RANGE
from cidx.isa.model import CONDITIONAL, FLOW_MASK, PADDING

# Flags that describe a callee.
_HAS_CODE: Final = 1
_HAS_RETURN: Final = 2
_MAY_RETURN: Final = 4  # returns, or jumps to an unknown target
_CALLED_LAST: Final = 8  # a caller has no code after the call
_RETURN_EXPECTED: Final = 16  # a caller depends on its return


def mark_no_return(program: Program) -> vec[i64]:
    """Set NO_RETURN_CALL on the calls that do not return. Return 1 for each callee that does not, else 0."""
    callee_count: i64 = len(program.roles)
    flags = make_filled_column(callee_count, 0)
    # For each callee, a linked list of the functions that return if it does.
    first_dependent = make_filled_column(callee_count, NONE)
    next_dependent = vec[i64]()
    dependents = vec[i64]()
    for run in range(len(program.starts)):
        flags[program.owners[run]] |= _get_body_flags(program, run)
        if program.traits[run] & FLOW_MASK != CALL:
            continue
        callee = program.callees[run]
        site_flags = _get_call_site_flags(program, run)
        if site_flags == _CALLED_LAST:
            program.traits[run] |= NO_RETURN_CALL
        if _is_call_to_entry(program, run):
            flags[callee] |= site_flags
        if program.traits[run] & TAIL or _is_call_then_return(program, run):
            if callee == NONE or not (program.traits[run] & TAIL or _is_call_to_entry(program, run)):
                flags[program.owners[run]] |= _MAY_RETURN
            else:
                next_dependent = append(next_dependent, first_dependent[callee])
                first_dependent[callee] = len(dependents)
                dependents = append(dependents, program.owners[run])

    no_return = make_filled_column(callee_count, 1)
    returning = vec[i64]()
    for callee in range(callee_count):
        if flags[callee] & _MAY_RETURN or not flags[callee] & _HAS_CODE:
            returning = append(returning, callee)
    while len(returning):
        returning, callee = pop(returning)
        if no_return[callee] == 0 or _is_known_no_return(program.roles[callee], flags[callee]):
            continue
        no_return[callee] = 0
        link = first_dependent[callee]
        while link != NONE:
            returning = append(returning, dependents[link])
            link = next_dependent[link]

    for run in range(len(program.starts)):
        if _is_call_to_entry(program, run) and no_return[program.callees[run]]:
            program.traits[run] |= NO_RETURN_CALL
    return no_return


def _is_known_no_return(role: i64, flags: i64) -> bool:
    if role == NO_RETURN:
        return True
    if flags & _HAS_RETURN:
        return False
    return role == NO_RETURN_BY_DEFAULT or flags & (_CALLED_LAST | _RETURN_EXPECTED) == _CALLED_LAST


def _is_call_to_entry(program: Program, run: i64) -> bool:
    callee = program.callees[run]
    if callee == NONE:
        return False
    return program.targets[run] == NO_VALUE or program.targets[run] == program.entries[callee]


def _get_body_flags(program: Program, run: i64) -> i64:
    traits = program.traits[run]
    flow = traits & FLOW_MASK
    if flow == DATA:
        return 0
    if flow == RETURN:
        follows_call = run > 0 and _is_call_then_return(program, run - 1)
        return _HAS_CODE | _HAS_RETURN | (0 if follows_call else _MAY_RETURN)
    if flow == INDIRECT and not traits & HAS_ALL_CASES:
        return _HAS_CODE | _MAY_RETURN
    if traits & PADDING:
        return 0
    if flow != CALL and program.can_fall_through(run):
        last_run = run
        while program.is_adjacent_to_next(last_run) and program.traits[last_run + 1] & PADDING:
            last_run += 1
        if not program.is_adjacent_to_next(last_run) or program.traits[last_run + 1] & FLOW_MASK == DATA:
            return _HAS_CODE | _MAY_RETURN
    return _HAS_CODE


def _is_call_then_return(program: Program, run: i64) -> bool:
    """Return whether `run` ends in a call that is the only predecessor of the return after it."""
    return (
        program.traits[run] & (FLOW_MASK | CONDITIONAL | TAIL) == CALL
        and program.is_adjacent_to_next(run)
        and program.traits[run + 1] & FLOW_MASK == RETURN
        and program.leaders[run + 1] == 0
    )


def _get_call_site_flags(program: Program, run: i64) -> i64:
    """Return the callee flags implied by the code after the call that ends `run`."""
    if program.traits[run] & TAIL:
        return _RETURN_EXPECTED
    if program.traits[run] & CONDITIONAL:
        return 0
    while not program.traits[run] & ENDS_RANGE:
        if not program.is_adjacent_to_next(run):
            return 0
        run += 1
        traits = program.traits[run]
        if program.leaders[run] & 1 or (traits & PADDING and program.leaders[run]):
            return 0
        if not traits & PADDING and traits & FLOW_MASK != DATA:
            return _RETURN_EXPECTED
    return _CALLED_LAST
