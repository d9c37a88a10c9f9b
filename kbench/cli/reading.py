"""The options for reading a data file, and kbench inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kbench.cli.common import FormatOption, Output, choose_format, emit, protect
from kbench.support.errors import InputError


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"Data file: {help}")


Label = Annotated[str | None, _option("COLUMN", "the column to predict.")]
Test = Annotated[str | None, _option("FILE", "its test set.")]
Group = Annotated[str | None, _option("COLUMN", "rows that share this stay together.")]
Time = Annotated[str | None, _option("COLUMN", "train on the past, and test on what follows.")]
Weight = Annotated[str | None, _option("COLUMN", "how much each row counts.")]
Drop = Annotated[list[str] | None, _option("COLUMN", "leave this column out.")]
Keep = Annotated[list[str] | None, _option("COLUMN", "use this as a feature, whatever it seems.")]
Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type",
        metavar="COLUMN=TYPE",
        help="Data file: number, category, verbatim, date or duration.",
    ),
]
Header = Annotated[int | None, _option("LINE", "the header's line; 0 if it has none.")]
Sheet = Annotated[str | None, _option("NAME", "the sheet to read.")]
AsIs = Annotated[
    bool, typer.Option("--as-is", help="Data file: leave no column out, and infer no groups.")
]


def dataset_keys(context: typer.Context) -> dict[str, Any]:
    """The options that were given, as the keys of a config's data set."""
    from kbench.runs.config.schema import DatasetSpec

    names = DatasetSpec.model_fields.keys() - {"geometry"}  # which is the whole run's
    given = {
        key: value
        for key, value in context.params.items()
        if key in names and value is not False and value not in (None, ())
    }
    if pairs := [each.rpartition("=") for each in given.get("types", ())]:
        if not all(name for name, _, _ in pairs):
            raise InputError("--type takes COLUMN=TYPE, such as --type zip=category")
        given["types"] = {name: kind for name, _, kind in pairs}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def inspect(
    context: typer.Context,
    datafile: Annotated[str, typer.Argument(help="The file to read.")],
    label: Label = None,
    test: Test = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    drop: Drop = None,
    keep: Keep = None,
    types: Types = None,
    header: Header = None,
    sheet: Sheet = None,
    as_is: AsIs = False,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Show how a run would read a file, and why."""
    from kbench.report.inspection import build_inspection
    from kbench.runs.config import check
    from kbench.runs.config.source import Source
    from kbench.runs.loading import read
    from kbench.runs.prepared import prepare

    protect(output, Path(datafile), Path(test or datafile))
    config = check(Source({"datasets": [{"path": datafile, **dataset_keys(context)}]}))
    (spec,) = config.datasets
    reading = read(spec, Path())
    if not (notes := list(reading.questions())):
        prepared = prepare(config, spec, reading.dataset(spec.name), Path())
        notes = [line.strip() for line in prepared.lines()]
        notes.append(f"a run would score it on {prepared.protocol.describe()}")
    emit(build_inspection(spec.name, reading, notes), choose_format(format, output), output)
