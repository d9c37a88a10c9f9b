"""Files of published figures."""

from typing import Any, Literal, Self

from pydantic import model_validator

from kbench.runs.config.schema import Config
from kbench.runs.config.source import Source, Strict
from kbench.runs.store.manifest import PublishedFigure
from kbench.support import bundled
from kbench.support.errors import unknown


class Figure(Strict):
    """One published result; errors and accuracies are in percent, as printed."""

    dataset: str
    method: str
    at: Any = None  # the sweep value or training size
    error: float | None = None
    accuracy: float | None = None
    vectors: float | None = None
    fit_seconds: float | None = None
    standing: Literal["read", "restored", "doubtful"] | None = None
    reason: str | None = None


class Publication(Strict):
    source: str
    standing: Literal["read", "restored", "doubtful"]
    reason: str | None = None
    figures: list[Figure]

    @model_validator(mode="after")
    def _inherit(self) -> Self:
        for figure in self.figures:
            figure.standing = figure.standing or self.standing
            figure.reason = figure.reason or self.reason
            if figure.standing == "doubtful" and not figure.reason:
                raise ValueError("a doubtful figure needs a reason")
        return self


def published_figures(config: Config, source: Source) -> list[PublishedFigure]:
    """Each entry of `published` is a file, or the name of a bundled one."""
    known = {path.stem: path for path in (bundled.CONFIGS / "published").glob("*.yaml")}
    figures = []
    for at, name in enumerate(config.published):
        path = known.get(name, source.folder / name)
        if not path.is_file():
            raise source.error(("published", at), unknown("file of published figures", name, known))
        publication = Source.read(path).parse(Publication)
        figures += [
            PublishedFigure(publication.source, **f.model_dump()) for f in publication.figures
        ]
    return figures
