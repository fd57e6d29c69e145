"""The browser fixtures of the profile pages serve the page of a diff too."""

from tests.queries.profiles.conftest import browser, open_output  # noqa: F401
