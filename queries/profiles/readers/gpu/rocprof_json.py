"""Reading the PC samples in the JSON output of rocprofv3."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, TextIO

from cidx.core.errors import BadInput, BadRequest
from cidx.core.gpu_names import FILE_SCHEME, parse_uri
from cidx.queries.profiles.readers.gpu.json_stream import JsonStream
from cidx.queries.profiles.readers.gpu.recording import ISSUED, GpuRecording, RecordedCode, SampleKey

ROOT_KEY = "rocprofiler-sdk-tool"

_EVENTS = {"pc_sample_host_trap": "host_trap", "pc_sample_stochastic": "stochastic"}
_REASON_PREFIX = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
_ADDRESS_MASK = (1 << 64) - 1

# The event, code object id, offset from its load base, index of the instruction's text, and stall reason.
_RawKey = tuple[str, int, int, int, str | None]


def _to_text(value: str) -> str:
    """Escape the lone surrogates that JSON allows and SQLite rejects."""
    return value.encode(errors="backslashreplace").decode()


def _iter_sample_keys(stream: JsonStream, event: str) -> Iterator[_RawKey]:
    for sample in stream.iter_values():
        record = sample["record"]
        reason = ISSUED if record.get("wave_issued") else record.get("snapshot", {}).get("stall_reason")
        pc = record["pc"]
        yield event, pc["code_object_id"], pc["code_object_offset"], sample["inst_index"], reason


def _get_file_path(uri: str) -> str | None:
    try:
        return _to_text(parse_uri(uri).path) if uri.startswith(FILE_SCHEME) else None
    except BadRequest:
        return None


class _Process:
    """The tables of one process, whose ids mean nothing in another."""

    def __init__(self) -> None:
        self.counts: Counter[_RawKey] = Counter()
        self.texts: list[str] = []
        self.code_objects: dict[int, Any] = {}
        self.kernels: dict[int, set[str]] = defaultdict(set)
        self.targets: dict[int, str] = {}  # by agent handle

    def _read_member(self, stream: JsonStream, key: str) -> None:
        if key in _EVENTS:
            self.counts.update(_iter_sample_keys(stream, _EVENTS[key]))
        elif key == "pc_sample_instructions":
            self.texts = list(stream.iter_values())
        else:
            stream.skip_value()

    def read(self, stream: JsonStream) -> None:
        for key in stream.iter_keys():
            if key in ("strings", "buffer_records"):
                for member_key in stream.iter_keys():
                    self._read_member(stream, member_key)
            elif key == "code_objects":
                self.code_objects = {entry["code_object_id"]: entry for entry in stream.iter_values()}
            elif key == "kernel_symbols":
                for symbol in stream.iter_values():
                    if name := symbol.get("kernel_name"):
                        self.kernels[symbol.get("code_object_id")].add(_to_text(name).removesuffix(".kd"))
            elif key == "agents":
                self.targets = {agent["id"]["handle"]: agent.get("name") for agent in stream.iter_values()}
            else:
                stream.skip_value()

    def _make_code(self, code_object_id: int) -> RecordedCode:
        if not code_object_id:
            return RecordedCode("no code object")
        entry = self.code_objects.get(code_object_id, {})
        uri = _to_text(entry.get("uri") or f"code object {code_object_id}")
        agent = entry.get("agent_id") or entry.get("rocp_agent") or {}
        target = self.targets.get(agent.get("handle", 0))
        return RecordedCode(
            uri,
            kernels=self.kernels[code_object_id],
            path=_get_file_path(uri),
            target=target and _to_text(target),
        )

    def list_code(self) -> list[RecordedCode]:
        code_by_id = {key[1]: self._make_code(key[1]) for key in self.counts}
        for (event, code_object_id, offset, text_index, reason), count in self.counts.items():
            code, entry = code_by_id[code_object_id], self.code_objects.get(code_object_id, {})
            if "load_delta" in entry:
                offset += entry["load_base"] - entry["load_delta"]
            offset &= _ADDRESS_MASK
            if text_index >= 0 and code_object_id:
                code.texts[offset] = _to_text(self.texts[text_index])
            reason = None if reason is None else _to_text(reason).removeprefix(_REASON_PREFIX).lower()
            code.counts[SampleKey(event, offset, reason)] += count
        return list(code_by_id.values())


def read_rocprof_json(text: TextIO) -> GpuRecording:
    stream = JsonStream(text)
    code: list[RecordedCode] = []
    try:
        while stream.peek():  # the files of several processes may be concatenated
            for key in stream.iter_keys():
                if key != ROOT_KEY:
                    stream.skip_value()
                    continue
                for _ in stream.iter_elements():
                    process = _Process()
                    process.read(stream)
                    code += process.list_code()
    except KeyError as error:
        raise BadInput(f"a record lacks the key {error}, which rocprofv3 writes") from error
    except IndexError as error:
        raise BadInput("a sample's inst_index is outside strings.pc_sample_instructions") from error
    except (AttributeError, TypeError) as error:
        raise BadInput(f"a value has another type than rocprofv3 writes: {error}") from error
    if not code:
        raise BadInput("it holds no PC samples; record with rocprofv3 --pc-sampling-beta-enabled")
    return GpuRecording("amd", code)
