"""Which files count as source code, and from which directories they may be embedded in a page.

Debug information can name any path, so nothing in it is trusted, not even the compile directory. Every `path`
parameter here must be absolute and free of symbolic links and `..`.
"""

import os
from collections.abc import Iterable
from glob import glob
from pathlib import Path

_SUFFIXES_BY_LANGUAGE = {
    "C and C++": "c h i cc cp cpp cxx c++ hh hp hpp hxx h++ ii inc inl icc ipp tcc tpp txx def ixx cppm ccm ino",
    "assembly and IR": "s sx asm nasm ptx ll mlir ttir ttgir",
    "GPU and SIMD": "cu cuh hip cl clcpp ispc isph glsl hlsl metal slang",
    "Fortran": "f for ftn fpp f77 f90 f95 f03 f08 f18 cuf",
    "other compiled": "rs go zig d di m mm swift ada adb ads pas pp mod nim cr odin ml mli hs hsc vala cob cbl mojo",
    "generator input": "y yy ypp l lex lpp re rl gperf td pd pyx pxd pxi",
    "JIT": "js mjs cjs jsx ts tsx java kt scala clj groovy cs fs py jl lua rb php erl ex dart",
}
_SOURCE_SUFFIXES = frozenset(
    f".{suffix}" for group in _SUFFIXES_BY_LANGUAGE.values() for suffix in group.split()
)
_WORK_TREE_MARKERS = (".git", ".hg", ".jj", ".svn")
_SYSTEM_DIRECTORY_PATTERNS = (
    *(f"/usr/{name}" for name in ("include", "lib", "lib64", "share", "src", "*-*/include")),
    *(f"/usr/local/{name}" for name in ("include", "lib", "lib64", "go", "cuda*")),
    *(f"/opt/{name}" for name in ("cuda*", "intel", "nvidia", "rh", "rocm*")),
    "/gnu/store",
    "/nix/store",
)
# Each toolchain's environment variable, that variable's default, and the subdirectory that has its sources.
_TOOLCHAIN_DIRECTORIES = (
    ("RUSTUP_HOME", "~/.rustup", "toolchains"),
    ("CARGO_HOME", "~/.cargo", "registry/src"),
    ("GOROOT", "", "src"),
    ("GOMODCACHE", "~/go/pkg/mod", ""),
    ("CONDA_PREFIX", "", ""),
    ("VIRTUAL_ENV", "", ""),
    ("CUDA_HOME", "", ""),
    ("ROCM_PATH", "", ""),
)


def is_source_path(path: Path) -> bool:
    """Return whether `path` has a source suffix, or is in an `include` directory and is not hidden there."""
    if Path(path.name.removesuffix(".in")).suffix.lower() in _SOURCE_SUFFIXES:
        return True
    components = path.parts[::-1]
    if "include" not in components[1:]:
        return False
    return not any(name.startswith(".") for name in components[: components.index("include", 1)])


def _contains_home(directory: Path) -> bool:
    return Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(directory)


def resolve_paths(paths: Iterable[str]) -> list[Path]:
    """Make each of `paths` absolute and resolve its symbolic links."""
    return [Path(os.path.realpath(path)) for path in paths]


def find_work_trees(object_path: str) -> list[Path]:
    """Return the version control work trees around `object_path`, as given and with links resolved.

    A repository of dotfiles in the home directory does not count: it would cover every downloaded binary.
    """
    work_trees = []
    for path in {object_path, os.path.realpath(object_path)} if os.path.isabs(object_path) else ():
        for directory in Path(path).parents:
            if any(os.path.exists(directory / marker) for marker in _WORK_TREE_MARKERS):
                work_trees.append(str(directory))
                break
    return [directory for directory in resolve_paths(work_trees) if not _contains_home(directory)]


def list_system_directories() -> list[Path]:
    """Return the directories in which the system's packages install headers and sources."""
    return resolve_paths(directory for pattern in _SYSTEM_DIRECTORY_PATTERNS for directory in glob(pattern))


def list_toolchain_directories() -> list[Path]:
    """Return the source directories of the toolchains that the user's environment selects."""
    directories = resolve_paths(
        os.path.join(prefix, subdirectory)
        for variable, default, subdirectory in _TOOLCHAIN_DIRECTORIES
        if os.path.isabs(prefix := os.environ.get(variable) or os.path.expanduser(default))
    )
    return [directory for directory in directories if not _contains_home(directory)]
