"""Fitted pipelines as a model that can be written."""

from typing import Any, NamedTuple

import numpy as np

from kbench.data.dataset import Column, Dataset
from kbench.export.file import ExportedModel
from kbench.export.member import Member
from kbench.export.profile import Profile
from kbench.support.errors import InputError
from kbench.tuning.blend import Blend

ONLY_PORTABLE = "it writes only its own models, and those of a class with the method portable()"


class Schema(NamedTuple):
    """What a model must know of its data set to read later rows."""

    columns: list[Column]
    classes: list[str]
    label: Column | None
    file_width: int
    decimal: str

    @classmethod
    def of(cls, data: Dataset) -> Schema:
        spans = (
            np.transpose([np.fmin.reduce(data.X), np.fmax.reduce(data.X)]).astype(float).tolist()
        )
        columns = [
            column if column.categories else column._replace(span=span)
            for column, span in zip(data.columns, spans, strict=True)
        ]
        return cls(columns, data.classes, data.label, data.file_width, data.decimal)


def exported(model: Blend, data: Schema, profile: Profile, about: dict[str, Any]) -> ExportedModel:
    members = [
        Member(each.fitted.portable(), each.preprocessor, each.calibrator, weight)
        for each, weight in zip(model.members, model.weights, strict=True)
    ]
    if any(member.core is None for member in members):
        raise InputError(f"kbench cannot write {about['method']}: {ONLY_PORTABLE}")
    params = [member.choice.params for member in model.members]
    converged = all(member.converged for member in model.members)
    return ExportedModel(
        members=members,
        columns=data.columns,
        classes=data.classes,
        label=(data.label or Column("label", len(data.columns)))._replace(categories=data.classes),
        file_width=data.file_width,
        decimal=data.decimal,
        about=about | {"params": params if len(params) > 1 else params[0], "converged": converged},
        rule=model.rule,
        profile=profile,
    )
