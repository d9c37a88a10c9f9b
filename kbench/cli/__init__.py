"""The command line. Heavy imports happen inside the commands, so that --help is instant."""

import os
import signal
import sys
from typing import Annotated

import typer

from kbench import __version__
from kbench.cli import browse, models, reading, reports, running
from kbench.support.errors import InputError
from kbench.support.progress import note

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.run,
    reading.inspect,
    reports.compare,
    reports.report,
    models.explain,
    models.export,
    models.predict,
    browse.init,
):
    app.command()(command)
app.command("list")(browse.list_things)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Benchmark kernel classifiers. Start with: kbench run quick, or kbench run mydata.csv"""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    for blas_threads in "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS":
        os.environ.setdefault(blas_threads, "1")  # kbench does its own threading
    try:
        app(prog_name="kbench")
    except (InputError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            note(f"error: {error.filename or 'cannot write'}: {error.strerror}")
        else:
            note(f"error: {error}")
        sys.exit(2)
