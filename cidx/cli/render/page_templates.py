"""Filling the templates of self-contained pages."""

import base64
import hashlib
import json
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from cidx.cli.terminal import escape_unprintable


class StringTable:
    """Numbers distinct strings, so that a page holds each once. `size` is about their size as JSON."""

    def __init__(self) -> None:
        self._indexes = {"": 0}
        self.size = 0

    def __len__(self) -> int:
        return len(self._indexes)

    def add(self, text: str | None) -> int:
        if (text := text or "") not in self._indexes:
            self._indexes[text] = len(self._indexes)
            self.size += _measure_string(text)
        return self._indexes[text]

    def truncate(self, string_count: int) -> None:
        while len(self._indexes) > string_count:
            self.size -= _measure_string(self._indexes.popitem()[0])

    def list_strings(self) -> list[str]:
        return list(map(escape_unprintable, self._indexes))


def encode_json(value: object) -> str:
    """Return `value` as compact JSON that cannot end the element that it is in."""
    return htmlsafe_json_dumps(value, json.dumps, separators=(",", ":"))


def _measure_string(text: str) -> int:
    return len(encode_json(escape_unprintable(text))) + 1


def encode_share(share: float) -> int:
    """Return `share` in millionths, and at least 1 unless it is zero."""
    return round(share * 1e6) or int(share > 0)


def _read_asset(name: str) -> str:
    return files("cidx.cli.render").joinpath(name).read_text(encoding="utf-8")


def _compute_policy_hash(content: str) -> str:
    return base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()


def _finalize_value(value: object) -> object:
    """Escape the unprintable characters of a plain string, which autoescape keeps. Markup is unchanged."""
    return escape_unprintable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def render_template(name: str, asset_names: list[str], **values: object) -> str:
    """Fill the template `name`. Its `style` and `script` join the .css and .js files of `asset_names`."""
    environment = Environment(
        loader=FunctionLoader(_read_asset),
        autoescape=True,
        finalize=_finalize_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(policy_hash=_compute_policy_hash, json=encode_json)
    style, script = (
        "".join(_read_asset(asset_name + suffix) for asset_name in asset_names) for suffix in (".css", ".js")
    )
    return environment.get_template(name).render(style=style, script=script, **values)
