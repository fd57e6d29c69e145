"""Compiling GPU code for tests. Neither a GPU nor a vendor's toolkit is needed."""

import hashlib

import pytest

from cidx.isa.decoders.nvdisasm import find_cuda_tool
from tests.support import require_tools

HIP = ("-x", "hip", "-nogpuinc", "-nogpulib", "-O2", "-g")


def compile_hip(work, *flags, out, source="kernels.hip"):
    require_tools("ld.lld-19", "clang-offload-bundler-19")
    return work.run_clang(*HIP, *flags, source if (work / source).exists() else work.copy(source), out=out)


def compile_hsaco(work, target, *flags, out=None, **options):
    device = ("--cuda-device-only", "--no-gpu-bundle-output", f"--offload-arch={target}")
    return compile_hip(work, *device, *flags, out=out or f"{target}.hsaco", **options)


def require_cuda_tool(name):
    return find_cuda_tool(name) or pytest.skip(f"needs {name}")


def compile_cuda(work, *flags, out, source="nest.cu"):
    require_cuda_tool("nvdisasm")
    path = source if (work / source).exists() else work.copy(source)
    return work.compile(require_cuda_tool("nvcc"), *flags, path, out=out)


def compute_sha256(data):
    return hashlib.sha256(data).hexdigest()
