"""The entry point: it picks a command, and turns errors into one line and an exit status."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn, cast

from morlrun.cli.arguments import parse_arguments
from morlrun.errors import StorageError, UserError, wants_tracebacks
from morlrun.limits import SINGLE_THREADED
from morlrun.text import one_line

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130


def run_command(argv: Sequence[str]) -> int:
    try:
        arguments = parse_arguments(argv)
        from morlrun.cli.commands import dispatch

        return 0 if dispatch(arguments) else FAILED
    except UserError as error:
        return _complain(error, MISTAKE)
    except StorageError as error:
        return _complain(error, FAILED)
    except MemoryError:
        return _complain("out of memory; use a smaller task or fewer threads", FAILED)
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        if error.filename is None:
            raise
        return _complain(f"cannot use {error.filename}: {error.strerror}; check it", MISTAKE)
    except KeyboardInterrupt:
        return _complain("interrupted; repeat the command with the same out to resume", INTERRUPTED)


def _complain(message: object, status: int) -> int:
    if wants_tracebacks():
        traceback.print_exc()
    print(f"morlrun: {one_line(str(message))}", file=sys.stderr, flush=True)
    return status


def main() -> NoReturn:
    os.environ.update(SINGLE_THREADED)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    # Most objects here come from imports and live to the end, so frequent collection is wasted.
    gc.set_threshold(100_000, 20, 20)
    status = run_command(sys.argv[1:])
    if status == INTERRUPTED:
        os._exit(status)  # Other threads may be inside compiled code.
    gc.freeze()
    sys.exit(status)
