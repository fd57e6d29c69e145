"""Error reporting for commands: one message and an exit status, with a traceback only for a bug."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cidx.cli.streams import close_failed_output, replace_closed_streams
from cidx.cli.terminal import print_notice
from cidx.core.errors import BadInput, CidxError
from cidx.store.connection import raise_if_damaged
from cidx.store.locking import set_wait_listener
from cidx.store.sqlite_access import recent_paths


@contextmanager
def report_failures(error_status: int) -> Iterator[None]:
    """Wrap a command's `main`. Exit with 1 for bad input or output, and `error_status` for another CidxError."""
    replace_closed_streams()
    set_wait_listener(print_notice)
    try:
        try:
            yield
        except Exception as error:
            # A damaged value may fail only when it is printed, or be missed by the library's time-limited check.
            for path in dict.fromkeys(reversed(recent_paths)):
                raise_if_damaged(path, error, timeout=None)
            raise
        finally:
            sys.stdout.flush()
    except CidxError as error:
        print_notice(str(error), keep_lines=True)
        sys.exit(1 if isinstance(error, BadInput) else error_status)
    except OSError as error:
        close_failed_output()
        print_notice(f"{error.filename or 'output'}: {error.strerror or error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
