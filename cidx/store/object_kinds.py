"""SQL conditions on the kind of a row of `objects`."""


def format_is_graph(alias: str) -> str:
    """Return an SQL condition that is true if the row `alias` of `objects` is an imported control-flow graph."""
    return f"({alias}.kind = 'graph')"


def format_is_packaged(alias: str) -> str:
    """Return an SQL condition that is true if the row `alias` of `objects` is a file whose parent is a package."""
    return f"({alias}.parent_id IS NOT NULL AND {alias}.member IS NULL AND NOT {format_is_graph(alias)})"


def format_is_in_package(file_alias: str, package_alias: str) -> str:
    """Return an SQL condition on two rows of `object_paths`: that the first names a file in the second's package."""
    return (
        f"({file_alias}.path > {package_alias}.path || '!/' AND {file_alias}.path < {package_alias}.path || '!0'"
        f" AND ({file_alias}.is_current AND {package_alias}.is_current OR {file_alias}.label = {package_alias}.label))"
    )
