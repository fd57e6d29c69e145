"""The paths of the files in a package: `/tmp/demo.deb!/usr/lib/libdemo.so`."""

PACKAGE_KIND = "package"
PACKAGE_MARK = "!"  # between the path of a package and the absolute path of a file in it


def list_enclosing_paths(path: str) -> list[str]:
    """Return the prefixes of `path` that may be the path of a package. A directory's name can end in the mark too."""
    parts = path.split(f"{PACKAGE_MARK}/")
    return [f"{PACKAGE_MARK}/".join(parts[:count]) for count in range(1, len(parts))]


def format_path_suffix(installed_path: str) -> str:
    """Return how the path of a packaged file ends if it is installed at `installed_path`."""
    return f"{PACKAGE_MARK}/{installed_path.removeprefix('./').lstrip('/')}"


def get_installed_path(path: str) -> str:
    """Return the part of `path` that is within the innermost package; all of it if there is none."""
    return path[path.rfind(f"{PACKAGE_MARK}/") + 1 :]
