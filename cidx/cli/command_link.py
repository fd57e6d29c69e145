"""--link, for the stand-ins of other symbolizers."""

import os
import sys

from cidx.core.errors import CidxError


def create_command_link(directory: str, name: str) -> None:
    """Make `name` in `directory` a symbolic link to the running command, and print its path."""
    command, link = os.path.realpath(sys.argv[0]), os.path.join(directory, name)
    os.makedirs(directory, exist_ok=True)
    if os.path.realpath(link) != command:
        try:
            os.symlink(command, link)
        except FileExistsError:
            raise CidxError(f"{link} is another program; remove it, or choose another directory") from None
    print(os.path.abspath(link))
