"""What differs between runs: their set-ups, and the results that they have in common."""

from collections.abc import Iterator, Sequence

from kbench.report.document import Entry, Parts, Passage, Table, heading, show
from kbench.report.scores import gap_legend, gap_mark, show_gap
from kbench.report.statistics.gaps import gaps_to
from kbench.runs.store.summary import Result, Run
from kbench.tuning.metrics import Measure


def changes(runs: Sequence[Run], results: Sequence[Result], measure: Measure) -> Parts:
    if len(runs) < 2:
        return []
    found = [sentence for run in runs[1:] for sentence in _set_up(runs[0], run)]
    parts: Parts = [Passage("What changed", found or ["Code, data and set-up are the same."])]

    def score(result: Result) -> Entry:
        mean = result.mean(measure)
        return Entry(result.status if mean is None else show(measure, mean, 1e-4), mean)

    earlier: dict[tuple[str, str], Result] = {}
    rows, marks = [], set[str]()
    for new in results:
        old = earlier.setdefault((new.row, new.column.removeprefix(new.prefix)), new)
        if old is not new:
            gap = gaps_to(old, [new], measure).get(new.column)
            size, span = show_gap(gap, measure, marks_better=True)
            if old.splits and new.splits and old.split_ids != new.split_ids:
                size = Entry("other splits")
            marks.update(gap_mark(gap, True) if gap else "")
            rows.append([Entry(new.row), Entry(new.column), score(old), score(new), size, span])
    if rows:
        header = ["data set", "method", "before", "after", "gap", "its interval"]
        notes = gap_legend(marks, "before")
        parts.append(Table(f"{heading(measure)} from run to run", header, rows, notes, keys=2))
    return parts


def _describe(run: Run) -> dict[str, object]:
    manifest = run.manifest
    found: dict[str, object] = {
        **{f"the version of {name}": str(v)[:12] for name, v in manifest.versions.items()},
        "the processor": manifest.machine.processor,
        "the seed": manifest.seed,
        "the metric": manifest.metric,
        "the source of the labels": manifest.decision,
        "the number of tuning folds": manifest.tuning_folds or "the default",
    }
    for data in manifest.datasets:
        found[f"the content of {data.name}"] = data.checksum[:12]
        found[f"the scaling of {data.name}"] = data.scale
        found[f"the protocol of {data.name}"] = data.description
    for method in manifest.methods:
        for key in ("method", "params", "grid", "sweep"):
            found[f"{key} of {method.name}"] = getattr(method, key)
        found[f"the code of {method.name}"] = method.code[:12]
    return found


def _set_up(first: Run, other: Run) -> Iterator[str]:
    before, after = _describe(first), _describe(other)
    for name, value in after.items():
        if name in before and before[name] != value:
            yield f"{other.folder}: {name} went from {before[name]} to {value}."
    for kind in ("dataset", "method"):
        old, new = ({getattr(result, kind) for result in run.results} for run in (first, other))
        for names, run in (old - new, first), (new - old, other):
            if names:
                yield f"Only {run.folder} has {', '.join(sorted(names))}."
