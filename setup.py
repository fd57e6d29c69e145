"""Compile the modules that pyproject.toml lists with mypyc, and record the schema that Alembic creates."""

import gc
import hashlib
import os
import subprocess
import sys
import tomllib
from glob import glob
from importlib.metadata import version
from pathlib import Path
from sysconfig import get_config_var

from setuptools import Distribution, Extension, setup

LIBRARIES = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["tool"]["cidx"]["compiled"]
# These spend their time in calls to CPython, so -O2 would only take longer to compile.
API_BOUND_EXTENSIONS = {f"cidx._{name}__mypyc" for name in ("imports", "lookup", "runtime")}
EXTENSION_SUFFIX = get_config_var("EXT_SUFFIX")
STAMP_FILE = Path(f"build/editable{EXTENSION_SUFFIX}.sha256")


def get_module_path(module: str, suffix: str) -> str:
    return f"cidx/{module.replace('.', '/')}{suffix}"


def create_extensions() -> list[Extension]:
    from mypyc.build import mypycify

    # mypyc can fail on a cache from another revision. Set the variable for quick rebuilds while editing.
    os.environ.setdefault("MYPY_CACHE_DIR", os.devnull)
    # These give the same view of the source whether or not the run-time dependencies are installed.
    options = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    sources = {name: [get_module_path(module, ".py") for module in LIBRARIES[name]] for name in LIBRARIES}
    extensions = mypycify(
        options + [path for paths in sources.values() for path in paths],
        separate=[(paths, f"cidx._{name}") for name, paths in sources.items()],
        opt_level="2",
        debug_level="0",
    )
    for extension in extensions:
        # Otherwise each call within a library goes through its PLT, and none is inlined.
        extension.extra_compile_args = [*extension.extra_compile_args, "-fno-semantic-interposition"]
        if extension.name in API_BOUND_EXTENSIONS:
            extension.extra_compile_args.append("-O1")
    gc.freeze()  # collecting mypy's syntax trees at exit takes seconds
    # The largest first, so that no core is idle while the last library compiles.
    return sorted(extensions, key=lambda extension: -sum(map(os.path.getsize, extension.sources)))


def delete_stale_extensions() -> None:
    """Delete the extensions of modules that are no longer compiled, which would hide their source."""
    modules = [module for name in LIBRARIES for module in (f"_{name}__mypyc", *LIBRARIES[name])]
    expected = {get_module_path(module, EXTENSION_SUFFIX) for module in modules}
    for path in set(glob(f"cidx/**/*{EXTENSION_SUFFIX}", recursive=True)) - expected:
        os.unlink(path)


def hash_working_tree() -> str:
    """Hash the extensions and all that they are made from: mypyc inlines constants of other modules too."""
    digest = hashlib.sha256(version("mypy").encode())
    paths = [
        path for suffix in (".py", EXTENSION_SUFFIX) for path in glob(f"cidx/**/*{suffix}", recursive=True)
    ]
    for path in sorted([*paths, "setup.py", "pyproject.toml"]):
        digest.update(path.encode() + Path(path).read_bytes())
    return digest.hexdigest()


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


# pip runs this file twice more, only to ask for requirements and metadata.
is_editable = "editable_wheel" in sys.argv
is_building = is_editable or not {"bdist_wheel", "build", "build_ext"}.isdisjoint(sys.argv)
if is_building:
    delete_stale_extensions()
    subprocess.run(
        [sys.executable, "-Bc", "from cidx.migrations.creation import record_schema; record_schema()"],
        check=True,
    )
is_up_to_date = is_editable and STAMP_FILE.exists() and STAMP_FILE.read_text() == hash_working_tree()

setup(
    distclass=BinaryDistribution,
    ext_modules=create_extensions() if is_building and not is_up_to_date else [],
    options={"build_ext": {"parallel": len(os.sched_getaffinity(0))}},
)
if is_editable:
    STAMP_FILE.write_text(hash_working_tree())
