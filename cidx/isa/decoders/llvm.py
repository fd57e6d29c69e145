"""LLVM's C disassembler. It aborts on some CPUs and crashes on some bytes, so a CrashIsolator calls it."""

import ctypes
import re
from functools import cached_property

from cidx.core.errors import DecoderUnavailable
from cidx.isa.decode_request import DecodeBatch
from cidx.isa.decoders.crash_isolation import CrashIsolator
from cidx.isa.decoders.llvm_library import find_library
from cidx.isa.model import AMDGCN, Machine
from cidx.isa.registry import get_llvm_target

HEX_IMMEDIATES = 2
ALTERNATE_SYNTAX = 4  # Intel syntax, on x86
TEXT_SIZE = 1024

X86_PREFIX = r"(?:lock|rep|repne|notrack|xacquire|xrelease|data16|data32|addr16|addr32|rex64|[c-gs]s|\{\w+\})"
ONLY_PREFIXES = re.compile(rf"{X86_PREFIX}(?: {X86_PREFIX})*")
X86_MNEMONIC_AND_OPERANDS = re.compile(rf"((?:{X86_PREFIX} )*\S*) ?(.*)")
WORD_AND_OPERANDS = re.compile(r"(\S*) ?(.*)")
ASSEMBLER_DIRECTIVE = re.compile(r"\.set\s+\w+")  # around some MIPS instructions


class LlvmDecoder:
    def __init__(self, machine: Machine, path: str | None) -> None:
        self._backend, *self._target = get_llvm_target(machine)
        self._library = find_library(path, machine.isa == AMDGCN)
        self._library.initialize(self._backend)
        self._text_buffer = ctypes.create_string_buffer(TEXT_SIZE)
        self.name = f"llvm {self._library.version}"
        with CrashIsolator() as isolator:
            probe_result = isolator.call(self._disassemble, bytes(4))
        if not probe_result:
            remedy = "; for a new model, upgrade rocm-llvm-python" if machine.isa == AMDGCN else ""
            raise DecoderUnavailable(f"{self.name} cannot decode {machine.cpu or machine.isa}{remedy}")

    @cached_property
    def _context(self) -> int | None:
        api = self._library.api
        triple, cpu, features = (name.encode() for name in self._target)
        context: int | None = api.LLVMCreateDisasmCPUFeatures(triple, cpu, features, None, 0, None, None)
        if context is not None:
            if self._backend == "X86":  # set first: it replaces the printer that other options configure
                api.LLVMSetDisasmOptions(context, ALTERNATE_SYNTAX)
            api.LLVMSetDisasmOptions(context, HEX_IMMEDIATES)
        return context

    def _disassemble(self, code: bytes) -> bytes:
        if self._context is None:
            return b""
        size = self._library.api.LLVMDisasmInstruction(
            self._context, code, len(code), 0, self._text_buffer, TEXT_SIZE
        )
        return b"%d %s" % (size, self._text_buffer.value) if size else b"0"

    def decode_first(self, isolator: CrashIsolator, code: bytes) -> tuple[int, str]:
        """Return the size and text of the first instruction in `code`.

        The size is 0 if LLVM fails or crashes.
        """
        size, *words = isolator.call(self._disassemble, code).decode("latin-1").split() or ["0"]
        return int(size), " ".join(words)

    def fill(self, batch: DecodeBatch) -> None:
        code = batch.get_code()
        text_pattern = X86_MNEMONIC_AND_OPERANDS if self._backend == "X86" else WORD_AND_OPERANDS
        texts = []
        with CrashIsolator() as isolator:
            end = 0
            for entry, start in enumerate(batch.starts):
                while end < start:
                    end += self.decode_first(isolator, code[end:start])[0] or start - end
                end = batch.get_end(entry)
                texts.append(self._decode_exact(isolator, code[start:end]))
        for entry, text in enumerate(texts):
            if parts := text_pattern.fullmatch(ASSEMBLER_DIRECTIVE.sub("", text).strip()):
                batch.mnemonics[entry], batch.operands[entry] = parts.groups()

    def _decode_exact(self, isolator: CrashIsolator, code: bytes) -> str:
        """Return the text of `code` if it is exactly one instruction, or else an empty string.

        LLVM decodes some x86 prefixes as separate instructions, which are joined here.
        """
        size, text = self.decode_first(isolator, code)
        if size == len(code):
            return text
        rest = self._decode_exact(isolator, code[size:]) if size and ONLY_PREFIXES.fullmatch(text) else ""
        return rest and f"{text} {rest}"
