"""Removing the counters and hashes that compilers put in names, which change when unrelated code is added."""

import re

# As in count.3, f.constprop.0, f.llvm.81723, $str$1 and $__internal_0_$f.
_COUNTER = re.compile(r"[.$]\d+\b|(?<=\$__internal_)\d+")
# nvcc puts statics in a namespace that it names after the unit's first function. If mangled, its length precedes it.
_NVCC_NAMESPACE = re.compile(r"(\d{0,4})_(?:INTERNAL|GLOBAL__N_)_[0-9a-f]{8}_\w+")


def _strip_namespace(match: re.Match[str]) -> str:
    return match[0][len(match[1]) + int(match[1]) :] if match[1] else ""


def strip_name_counters(name: str) -> str:
    if "_INTERNAL_" in name or "_GLOBAL__N__" in name:
        name = _NVCC_NAMESPACE.sub(_strip_namespace, name)
    return _COUNTER.sub("", name) if "." in name or "$" in name else name
