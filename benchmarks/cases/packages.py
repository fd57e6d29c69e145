"""`cidx build PACKAGE`, against unpacking the package and indexing the result."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import register_case
from benchmarks.inputs import INPUT_DIRECTORY
from benchmarks.measure import Run, make_temporary_path, require, run_once, time_interleaved
from benchmarks.product import get_command, query
from benchmarks.report import Row, make_slowdown_limit

PACKAGE_NAMES = {
    "zlib": ["zlib1g"],
    "libc6": ["libc6"],
    "libc6+dbg": ["libc6", "libc6-dbg"],
    "librados2+dbg": ["librados2", "librados2-dbg"],
}
# As a user would: a debug directory is what finds dwz's common file.
UNPACK_AND_BUILD = """
root=$1 count=$2; shift 2
for _ in $(seq "$count"); do dpkg-deb -x "$1" "$root" || exit; shift; done
mkdir -p "$root/usr/lib/debug" && "$@" --relocatable --debug-dir "$root/usr/lib/debug" "$root"
"""
CONTENTS = "SELECT build_id, has_code, has_lines FROM objects WHERE kind != 'package' ORDER BY 1"


def _fetch_package(package: str) -> Path:
    directory = INPUT_DIRECTORY / "debs"
    directory.mkdir(parents=True, exist_ok=True)
    if not any(directory.glob(f"{package}_*.deb")):
        subprocess.run(["apt-get", "-qq", "download", package], cwd=directory, check=True)
    return max(directory.glob(f"{package}_*.deb"))


@register_case("build-package", *PACKAGE_NAMES)
def measure_build_against_unpacking(name: str) -> Iterator[Row]:
    packages = list(map(_fetch_package, PACKAGE_NAMES[name]))
    root, peer_db, db = map(make_temporary_path, ("unpacked", "unpacked.db", "package.db"))

    def unpack_and_build() -> Run:
        shutil.rmtree(root, ignore_errors=True)
        peer_db.unlink(missing_ok=True)
        build_command = [*get_command(), "build", "--db", peer_db]
        return run_once(
            ["sh", "-c", UNPACK_AND_BUILD, "sh", root, str(len(packages)), *packages, *build_command]
        )

    def build_packages() -> Run:
        db.unlink(missing_ok=True)
        return run_once([*get_command(), "build", "--db", db, *packages])

    peer_seconds, seconds = time_interleaved(unpack_and_build, build_packages)
    objects = query(db, CONTENTS)
    require(bool(objects) and objects == query(peer_db, CONTENTS), "the two indexes have different objects")
    note = f"{len(objects):,} objects"
    yield Row(
        "build a package",
        name,
        "dpkg-deb -x, then cidx build",
        peer_seconds,
        seconds,
        make_slowdown_limit(1.2),
        note,
    )
