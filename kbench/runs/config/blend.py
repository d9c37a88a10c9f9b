"""A config's blends: their members, and entries for those that it lacks."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kbench.methods import BLEND, BLEND_WEIGHTS, WITH_KERNEL, check_name
from kbench.runs.config.schema import Config, MethodSpec, Positive
from kbench.runs.config.source import Source, Strict
from kbench.support.errors import InputError


class BlendParams(Strict):
    """The default members have weights of their own, and any others count alike."""

    members: Annotated[list[Any], Field(min_length=2)] = Field(list(BLEND_WEIGHTS))
    weights: list[Positive] = Field(default_factory=list)

    @model_validator(mode="after")
    def _weights_sum_to_one(self) -> Self:
        is_usual = self.members == list(BLEND_WEIGHTS)
        weights = self.weights or [
            BLEND_WEIGHTS[name] if is_usual else 1.0 for name in self.members
        ]
        if len(weights) != len(self.members):
            raise ValueError(f"there are {len(self.members)} members, but {len(weights)} weights")
        self.weights = [round(weight / sum(weights), 12) for weight in weights]
        return self


def add_members(config: Config, source: Source) -> None:
    """Afterwards a blend's `params` hold its weights, and its members' names among the entries."""
    for at, blend in enumerate(list(config.methods)):
        if blend.method == BLEND:
            with source.pointing_at("methods", at, "params"):
                if blend.grid or blend.sweep:
                    raise InputError("a blend is not tuned; give the grid or sweep to a member")
                params = Source(blend.params).parse(BlendParams)
                names = [_entered(member, blend, config) for member in params.members]
                if len(set(names)) < len(names):
                    raise InputError(
                        "a blend names a member twice; give it a larger weight instead"
                    )
                blend.params = {"members": names, "weights": params.weights}


def _entered(member: Any, blend: MethodSpec, config: Config) -> str:
    """The name of its entry. One is added, in its best form, for the data sets that lack it."""
    added = Source(member).parse(MethodSpec)
    entries = [each for each in config.methods if each.name == added.name]
    if any(each.method == BLEND or each.sweep for each in [added, *entries]):
        raise InputError(f"the member {added.name} must be one method, and no blend or sweep")
    is_only_a_name = member == added.name
    if (
        entries
        and not is_only_a_name
        and (isinstance(member, dict) or entries[0].method != added.method)
    ):
        raise InputError(f"two methods are named '{added.name}'; give one another name")
    everywhere = [dataset.name for dataset in config.datasets]
    covered = {name for each in entries for name in each.datasets or everywhere}
    if lacking := [name for name in blend.datasets or everywhere if name not in covered]:
        check_name(added.method)
        added.datasets = [] if lacking == everywhere else lacking
        if "decision" not in config.model_fields_set:
            added.decision = added.decision or blend.decision or "probabilities"
        is_set = "geometry" in config.model_fields_set or any(d.geometry for d in config.datasets)
        if added.method in WITH_KERNEL:
            added.geometry = added.geometry or blend.geometry or (None if is_set else "learned")
        config.methods.append(added)
    return added.name
