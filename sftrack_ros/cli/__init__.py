"""The `sftrack` command. Each subcommand is the function NAME in NAME.py, and imports heavy libraries when it runs."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from sftrack_ros.cli.stopping import stopping_on_signals
from sftrack_ros.cli.terminal import Notices, complain
from sftrack_ros.errors import InputError

COMMANDS = ("track", "info", "eval", "score", "frames", "play", "simulate", "train", "export")
UsageError: Any = typer.BadParameter.__base__  # Click's, or in newer releases Typer's own private copy


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print("sftrack", version("sftrack"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Follow objects in an event camera's stream."""


def make_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        epilog="Try: sftrack simulate . && sftrack eval demo.raw --report demo.html",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def _skip_last_collection() -> None:
    """Searching the libraries' many objects for garbage at exit would take a tenth of a short run."""
    if "torch" not in sys.modules:  # its libraries would report leaks
        gc.freeze()


def main() -> None:
    atexit.register(_skip_last_collection)
    log = logging.getLogger("sftrack_ros")
    log.addHandler(Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with stopping_on_signals():
            sys.exit(make_app()(prog_name="sftrack", standalone_mode=False))
    except InputError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except UsageError as error:
        complain(error.format_message())
    sys.exit(2)
