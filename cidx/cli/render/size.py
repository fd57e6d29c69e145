"""The text form of `cidx size`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from cidx.cli.terminal import escape_unprintable, format_count
from cidx.queries.size.records import DuplicateFunction, SizeGroup, SizeKey

NameFormatter = Callable[[str], str]

_MAX_LISTED_COPIES = 4
_NAME_KEYS = ("function", "template", "inlined")
_UNKNOWN_LABELS = {"target": "(CPU)", "inlined": "(not inlined, or unattributed)"}
# A size, a count or None, and the indented label.
_Row = tuple[int, int | None, str]


def _iter_rows(
    groups: list[SizeGroup],
    keys: Sequence[SizeKey],
    limit: int | None,
    format_name: NameFormatter,
    indent: str,
) -> Iterator[_Row]:
    """Yield a row for each value of the first of `keys`, each followed by the rows of the other keys."""
    key, members = keys[0], defaultdict(list)
    for group in groups:
        members[getattr(group, key)].append(group)
    sizes = {value: sum(group.size for group in value_groups) for value, value_groups in members.items()}
    values = sorted(sizes, key=lambda value: -sizes[value])
    omitted = [value for value in values[limit:] if value is not None] if limit else []
    for value in values[:limit] + ([None] if limit and None in values[limit:] else []):
        label = format_name(value) if value and key in _NAME_KEYS else value
        if label is None:
            label = _UNKNOWN_LABELS.get(key, "(unattributed)")
        # One function can be in several inner groups, so their counts do not add up.
        yield sizes[value], None if keys[1:] else members[value][0].count, indent + escape_unprintable(label)
        if keys[1:]:
            yield from _iter_rows(members[value], keys[1:], limit, format_name, indent + "  ")
    if omitted:
        yield sum(map(sizes.__getitem__, omitted)), None, f"{indent}({len(omitted):,} more)"


def format_size_groups(
    groups: list[SizeGroup], keys: Sequence[SizeKey], limit: int | None, format_name: NameFormatter
) -> Iterator[str]:
    """Yield a table with the `limit` largest values of each key, nested in the order of `keys`."""
    total = sum(group.size for group in groups)
    width = max(len("bytes"), len(f"{total:,}"))
    yield f"{'bytes':>{width}}   share    count  {', '.join(keys)}"
    for size, count, label in [*_iter_rows(groups, keys, limit, format_name, ""), (total, None, "(total)")]:
        yield f"{size:>{width},}  {size / total:>6.1%}  {f'{count:,}' if count else '':>7}  {label}"


def format_duplicates(
    duplicates: list[DuplicateFunction], limit: int | None, format_name: NameFormatter
) -> Iterator[str]:
    yield f"{'redundant':>11}  {'size':>9}  {'copies':>6}  function"
    for duplicate in duplicates[:limit]:
        name = format_name(duplicate.function or "(unnamed)") + (
            f" ({duplicate.target})" if duplicate.target else ""
        )
        numbers = f"{duplicate.redundant_size:>11,}  {duplicate.size:>9,}  {duplicate.count:>6,}"
        yield f"{numbers}  {escape_unprintable(name)}"
        copies = duplicate.copies[: limit and _MAX_LISTED_COPIES]
        for copy in copies:
            alias = (
                f"  {format_name(copy.function)}"
                if copy.function and copy.function != duplicate.function
                else ""
            )
            yield escape_unprintable(f"{'':34}{copy.object}+{copy.address:#x}{alias}")
        if len(copies) < duplicate.count:
            yield f"{'':34}({duplicate.count - len(copies):,} more)"
    total = sum(duplicate.redundant_size for duplicate in duplicates)
    yield f"{total:>11,}  {'':17}  (total of {format_count(len(duplicates), 'function')})"
