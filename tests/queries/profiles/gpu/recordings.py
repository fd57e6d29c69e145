"""Writing GPU profiles in the vendors' formats. Their instructions come from cuobjdump and llvm-objdump."""

import csv
import json
import re

from tests.indexer.formats.gpu.gpu_tools import require_cuda_tool
from tests.support import run_tool

NCU_REASONS = ("barrier", "long_sb", "selected", "short_sb", "wait")
NCU_HEADER = [
    *("Address", "Source", "Warp Stall Sampling (All Samples)", "Warp Stall Sampling (Not-issued Samples)"),
    *("# Samples", "Instructions Executed", "Address Space"),
    *(f"stall_{reason}{suffix}" for suffix in ("", " (Not Issued)") for reason in NCU_REASONS),
]
LOAD_BASE = 0x7F12_3456_0000


def read_sass(cubin):
    """Return the instruction texts of each kernel of `cubin`, by symbol."""
    nvdisasm_path = {"NVDISASM_PATH": require_cuda_tool("nvdisasm").rpartition("/")[0]}
    listing = run_tool(require_cuda_tool("cuobjdump"), "-sass", cubin, env=nvdisasm_path)
    sections = re.split(r"Function : (\S+)", listing)[1:]
    return {
        symbol: re.findall(r"/\*[0-9a-f]{4}\*/\s+(.*?)\s*;", body)
        for symbol, body in zip(sections[::2], sections[1::2], strict=True)
    }


def find_index(texts, pattern, occurrence=0):
    return [index for index, text in enumerate(texts) if re.search(pattern, text)][occurrence]


def make_ncu_launch(name, texts, samples, start=LOAD_BASE):
    """Return the rows of one launch. `samples` has the count of each stall reason, by instruction index."""
    rows = [["Kernel Name", name, ""], NCU_HEADER]
    for index, text in enumerate(texts):
        if re.search(r"\b(BRA|BSSY|CALL|RET)\b", text):
            text = re.sub(r"0x\w+$", lambda match: hex(start + int(match[0], 16)), text)
        counts = [samples.get(index, {}).get(reason, 0) for reason in NCU_REASONS]
        total = sum(samples.get(index, {}).values())
        source = f"      {text.replace('.reuse', '')} "
        rows.append([hex(start + 16 * index), source, total, total // 2, total, 4096, "-", *counts])
        rows[-1] += [count // 2 for count in counts]
    return rows


def write_csv(path, rows, quoting=csv.QUOTE_ALL, **options):
    with open(path, "w", newline="") as file:
        csv.writer(file, quoting=quoting, lineterminator="\n", **options).writerows(rows)
    return path


def read_amd_code(path, symbol):
    """Return (address, text) for each instruction of the function `symbol`."""
    listing = run_tool("llvm-objdump-19", "-d", f"--disassemble-symbols={symbol}", path)
    rows = re.findall(r"^\t(.*?)\s*// ([0-9A-F]+):", listing, re.MULTILINE)
    return [(int(address, 16), text) for text, address in rows]


def make_rocprof_process(samples, *, uri="memory://1#offset=0x1000&size=64", target=None, kernels=()):
    """Return one process. Each of `samples` is (address, text, reason, count); a host trap's reason is None."""
    records = {"pc_sample_host_trap": [], "pc_sample_stochastic": []}
    texts = []
    for address, text, reason, count in samples:
        record = {"pc": {"code_object_id": 2 if text else 0, "code_object_offset": address}, "dispatch_id": 1}
        if reason:
            name = "OTHER_WAIT" if reason == "issued" else reason.upper()
            record["wave_issued"] = int(reason == "issued")
            record["snapshot"] = {
                "stall_reason": f"ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_{name}"
            }
        sample = {"record": record, "inst_index": len(texts) if text else -1}
        records["pc_sample_stochastic" if reason else "pc_sample_host_trap"] += [sample] * count
        texts += [text] if text else []
    return {
        "metadata": {"pid": 1},
        "agents": [{"id": {"handle": 7}, "name": target}],
        "strings": {"buffer_records": [{"kind": "NONE"}], "pc_sample_instructions": texts},
        "code_objects": [
            {"code_object_id": 0, "uri": "", "load_base": 0, "load_delta": 0},
            {"code_object_id": 2, "agent_id": {"handle": 7}, "uri": uri}
            | {"load_base": LOAD_BASE, "load_delta": LOAD_BASE},
        ],
        "kernel_symbols": [{"code_object_id": 2, "kernel_name": f"{kernel}.kd"} for kernel in kernels],
        "buffer_records": {"kernel_dispatch": [], **records},
    }


def write_rocprof_json(path, *processes):
    path.write_text(json.dumps({"rocprofiler-sdk-tool": processes}))
    return path
