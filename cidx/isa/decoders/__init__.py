"""The disassembler libraries and programs that give an instruction's text."""
