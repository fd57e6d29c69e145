"""Decoding raw machine code."""

from cidx.isa.sweep import Sweeper


def sweep_bytes(code, address, machine, restarts, choice):
    sweeper = Sweeper(choice)
    sweeper.add_code(code, address, machine, restarts)
    return sweeper.finish()
