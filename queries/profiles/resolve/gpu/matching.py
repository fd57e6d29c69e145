"""Finding the indexed code that a GPU profile recorded. It has no build id, so names select and text confirms."""

import json
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.core.gpu_names import matches_target
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.range_queries import find_frames, find_instructions
from cidx.queries.profiles.readers.gpu.recording import RecordedCode, Vendor
from cidx.queries.profiles.resolve.gpu.instruction_text import is_same_instruction

_OBJECTS = """
SELECT o.id, o.target, o.path, EXISTS (SELECT 1 FROM _instructions WHERE object_id = o.id)
FROM json_each(:ids) j CROSS JOIN objects o ON o.id = j.value WHERE o.target IS NOT NULL
"""
_SYMBOL_COUNTS = """
SELECT k.object_id, count(*) FROM json_each(:ids) j CROSS JOIN kernels k ON k.object_id = j.value
WHERE k.symbol IN (SELECT value FROM json_each(:names)) GROUP BY 1
"""
_KERNELS = """
SELECT k.object_id, k.address, k.name, k.symbol FROM json_each(:ids) j CROSS JOIN kernels k ON k.object_id = j.value
WHERE instr(k.symbol, :identifier)
"""
_FUNCTIONS = """
SELECT f.object_id, f.address, f.name, f.name FROM json_each(:ids) j CROSS JOIN functions f ON f.object_id = j.value
WHERE iif(:identifier = '', f.size BETWEEN :size - 256 AND :size + 256, instr(f.name, :identifier))
"""
_EARLIER_BUILDS = """
SELECT id FROM objects WHERE state != 'current' AND path IN (SELECT value FROM json_each(?1))
UNION SELECT id FROM _history WHERE path IN (SELECT value FROM json_each(?1)) ORDER BY 1 DESC
"""
_INNERMOST_BRACKETS = re.compile(r"\([^()<>]*\)|<[^()<>]*>|\[[^][]*\]")
_MAX_BRACKET_DEPTH = 100
# NVIDIA's demangler writes a template argument as (int)4 or (bool)1, where others write 4 or true.
_NAME_NOISE = re.compile(r"\([\w: ]+\)(?=-?\d)|(?<=\d)[ul]+\b|\bconst\b|^void ")
_PROBE_INSTRUCTION_COUNT = 8


class CodeLocation(NamedTuple):
    """Indexed code, in which a recorded offset is at `base` + offset."""

    object_id: int
    base: int
    target: str
    name: str = ""

    def get_address(self, offset: int) -> int:
        return to_signed((self.base + offset) % (1 << 64))


class _GpuObject(NamedTuple):
    target: str
    path: str
    is_decoded: bool


def _get_identifier(name: str) -> str:
    """Return `sort` for `void cub::sort<(int)4>(float *)`."""
    for _ in range(_MAX_BRACKET_DEPTH):
        name, replacement_count = _INNERMOST_BRACKETS.subn("", name)
        if not replacement_count:
            break
    return str(["", *re.findall(r"[\w$]+", name)][-1])


def _tokenize_name(name: str) -> list[str]:
    """Return the tokens of `name` without its parameters, which demanglers write differently."""
    tokens = re.findall(r"\w+", _NAME_NOISE.sub("", name).rpartition("(")[0] or name)
    return [{"true": "1", "false": "0"}.get(token, token) for token in tokens]


def _filter_if_any(
    locations: list[CodeLocation], condition: Callable[[CodeLocation], bool]
) -> list[CodeLocation]:
    return list(filter(condition, locations)) or locations


class CodeMatcher:
    """Matches recorded code to the objects `ids`. With `uses_history`, their earlier builds count too."""

    def __init__(self, session: Session, ids: list[int], vendor: Vendor, uses_history: bool = True) -> None:
        self._session, self._vendor, self._uses_history = session, vendor, uses_history
        self._objects = {
            object_id: _GpuObject(*fields)
            for object_id, *fields in session.fetch_rows(_OBJECTS, {"ids": format_json_array(ids)})
            if fields[0].startswith("sm_") == (vendor == "nvidia")
        }

    def _list_nvidia_candidates(self, code: RecordedCode) -> list[CodeLocation]:
        name = next(iter(code.kernels), "")
        identifier = _get_identifier(name)
        values = {"ids": format_json_array(self._objects), "identifier": identifier, "size": max(code.texts)}
        for query in (_KERNELS, _FUNCTIONS) if identifier else (_FUNCTIONS,):
            if candidates := [
                CodeLocation(object_id, address, self._objects[object_id].target, indexed_name or "")
                for object_id, address, indexed_name, symbol in self._session.fetch_rows(query, values)
                if not identifier or symbol == name or _get_identifier(indexed_name) == identifier
            ]:
                break
        tokens = _tokenize_name(name)
        return sorted(candidates, key=lambda candidate: _tokenize_name(candidate.name) != tokens)

    def _is_same_file(self, code: RecordedCode, location: CodeLocation) -> bool:
        file_name = os.path.basename(self._objects[location.object_id].path)
        return re.split(r":\d+:|#offset=", file_name)[0] == os.path.basename(code.path or "")

    def _list_amd_candidates(self, code: RecordedCode) -> list[CodeLocation]:
        """Return the objects for the recorded model that have the most of the recorded kernels."""
        values = {"ids": format_json_array(self._objects), "names": json.dumps(list(code.kernels))}
        symbol_counts = dict(self._session.fetch_rows(_SYMBOL_COUNTS, values))
        candidates = [
            CodeLocation(object_id, 0, indexed.target)
            for object_id, indexed in self._objects.items()
            if code.target is None
            or "generic" in indexed.target
            or matches_target(indexed.target, code.target)
        ]
        best_count = max((symbol_counts.get(candidate.object_id, 0) for candidate in candidates), default=0)
        if code.kernels and not best_count:
            return []
        candidates = [
            candidate for candidate in candidates if symbol_counts.get(candidate.object_id, 0) == best_count
        ]
        return sorted(candidates, key=lambda candidate: not self._is_same_file(code, candidate))

    def _find_difference(self, code: RecordedCode, location: CodeLocation, offsets: list[int]) -> str | None:
        """Describe the first of `offsets` at which `code` differs from the index."""
        offsets = sorted(offsets, key=location.get_address)
        sampled_offsets = {key.offset for key in code.counts}
        addresses = list(map(location.get_address, offsets))
        instructions = find_instructions(self._session, location.object_id, addresses)
        for offset, address, instruction in zip(
            offsets, map(to_unsigned, addresses), instructions, strict=True
        ):
            text = " ".join(code.texts[offset].split())
            if offset not in sampled_offsets and (instruction is None or instruction.text.startswith(".")):
                continue  # padding, which the profiler disassembled but which did not run
            if instruction is None or instruction.address != address:
                return f'"{text}" ran at {address:#x}, where no indexed instruction starts'
            if not is_same_instruction(self._vendor, text, instruction.text):
                return f'"{text}" ran at {address:#x}, where the index has "{instruction.text}"'
        return None

    def _select_match(self, code: RecordedCode, matches: list[CodeLocation]) -> CodeLocation | Failure:
        """Select among `matches`, which all have the recorded text. Copies with the same lines are equivalent."""
        matches = _filter_if_any(matches, lambda match: self._is_same_file(code, match))
        matches = _filter_if_any(
            matches, lambda match: _tokenize_name(match.name) == _tokenize_name(code.name)
        )
        offsets = sorted(code.texts)
        descriptions = {
            (
                match.name,
                *find_frames(self._session, match.object_id, sorted(map(match.get_address, offsets))),
            )
            for match in (matches if len(matches) > 1 else ())
        }
        if len(descriptions) <= 1:
            return matches[0]
        ids = sorted({match.object_id for match in matches})
        if len(ids) == 1:
            advice = "export it with ncu --print-kernel-base mangled"
            return Failure(Reason.AMBIGUOUS, f"several functions have this code; {advice}")
        choices = ", ".join(f"id:{object_id}" for object_id in ids[:10])
        return Failure(Reason.AMBIGUOUS, f"several objects have this code; choose with -o among {choices}")

    def _match_earlier_build(self, code: RecordedCode, candidates: list[CodeLocation]) -> CodeLocation | None:
        """Return `code` in the newest of the replaced builds of `candidates` that has it."""
        session, paths = self._session, [self._objects[candidate.object_id].path for candidate in candidates]
        for (object_id,) in session.connection.execute(_EARLIER_BUILDS, [json.dumps(paths)]).fetchall():
            with session.restrict_to_object(object_id):
                location = CodeMatcher(session, [object_id], self._vendor, uses_history=False).match(code)
            if isinstance(location, CodeLocation):
                path = session.get_object_path(object_id)  # attaches its history file
                session.notify_once(f"the profile has the code of an earlier build of {path}, id:{object_id}")
                return location
        return None

    def match(self, code: RecordedCode) -> CodeLocation | Failure:
        if not code.texts:
            return Failure(Reason.INSUFFICIENT_DATA, "the profiler recorded no instruction there")
        is_nvidia = self._vendor == "nvidia"
        candidates = self._list_nvidia_candidates(code) if is_nvidia else self._list_amd_candidates(code)
        if not candidates:
            target = f" for {code.target}" if code.target else ""
            return Failure(Reason.NOT_INDEXED, f"not among the indexed GPU code{target}")
        offsets = sorted(code.texts)
        differences = {
            candidate: self._find_difference(code, candidate, offsets[:_PROBE_INSTRUCTION_COUNT])
            or self._find_difference(code, candidate, offsets)
            for candidate in candidates
            if self._objects[candidate.object_id].is_decoded
        }
        if matches := [candidate for candidate, difference in differences.items() if difference is None]:
            return self._select_match(code, matches)
        if self._uses_history and (location := self._match_earlier_build(code, candidates)):
            return location
        undecoded = [candidate for candidate in candidates if candidate not in differences]
        path = self._session.get_object_path((undecoded or candidates)[0].object_id)
        if undecoded:
            message = (
                f"{path} has no instructions to check the profile against; build it again with a decoder"
            )
            return Failure(Reason.NO_INSTRUCTIONS, message)
        return Failure(
            Reason.BUILD_MISMATCH, f"{path} is not the code that ran: {differences[candidates[0]]}"
        )
