"""kbench export and kbench predict"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kbench.cli.common import Output, RunFolder, open_run, protect
from kbench.cli.reading import Header, Sheet
from kbench.errors import FitError, InputError
from kbench.progress import note
from kbench.text import printable


def export(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")
    ],
    run: RunFolder = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed if the run has several.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default the smallest that is good enough."),
    ] = None,
    max_vectors: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The best model within this size.")
    ] = None,
) -> None:
    """Refit a model on all rows, and write it to one file."""
    from kbench.export.choice import candidates, choose
    from kbench.export.refit import refit
    from kbench.report.document import show
    from kbench.results.measures import MODEL_BYTES

    stored = open_run(run)
    protect(output, stored.folder)
    result, why = choose(candidates(stored, dataset, method), stored.metric, max_vectors)
    print(f"chose {printable(why)}")
    try:
        model = refit(stored, result, max_vectors)
    except FitError as error:
        raise InputError(f"{result.column} cannot be fitted on all rows: {error}") from error
    model.save(output)
    size = show(MODEL_BYTES, output.stat().st_size)
    print(
        f"wrote {output}: {model.n_vectors_:,} vectors, {size}, fitted on {model.about['rows']:,} rows"
    )


def predict(
    model: Annotated[Path, typer.Argument(help="A file from kbench export.")],
    datafile: Annotated[Path, typer.Argument(help="The rows to label.")],
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output.")
    ] = None,
    header: Header = None,
    sheet: Sheet = None,
    output: Output = None,
) -> None:
    """Label a file's rows, as CSV."""
    from kbench.export.file import load_model
    from kbench.export.predict import predict_file
    from kbench.files import replacing
    from kbench.readers.table import Expected

    loaded, asked = load_model(model), Expected(header=header, sheet=sheet)
    protect(output, model, datafile)
    if output is None:
        predict_file(loaded, datafile, sys.stdout, proba, keep or [], asked)
        return
    with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        count = predict_file(loaded, datafile, stream, proba, keep or [], asked)
    note(f"wrote {count:,} predictions to {output}")
