"""A stored result's data and recipe, as the run had them."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from kbench import __version__
from kbench.data.copies import with_copies_together
from kbench.data.dataset import Dataset
from kbench.methods.code import changed_files
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.runs.store import format_2
from kbench.runs.store.summary import Result, Run
from kbench.support.errors import InputError
from kbench.tuning.recipe import BlendRecipe, Recipe, TuningSpec, find_method

WHERE_DATA_MUST_BE = (
    "the run's data is needed again, so move it along with the run, or work in the folder where the "
    "run was started"
)


def members_of(run: Run, result: Result) -> list[Result]:
    """The results that a blend is the mean of; for any other, itself."""
    if not result.is_blend:
        return [result]
    beside = {each.method: each for each in run.results if each.row == result.row}
    return [beside[name] for name in result.spec.params["members"]]


def blend_recipe_of(run: Run, result: Result) -> BlendRecipe:
    recipes = [recipe_of(run, member) for member in members_of(run, result)]
    return BlendRecipe(recipes, result.spec.params["weights"] if result.is_blend else [1.0])


def recipe_of(run: Run, result: Result) -> Recipe:
    """It is refused if the user's code has changed, since the run's figures then say nothing of it."""
    spec, manifest, data = result.spec, run.manifest, result.data
    format_2.restore_module_names()
    ref = find_method(
        spec.method, spec.params, spec.grid, spec.sweep, manifest.project_folder(run.folder)
    )
    is_same = spec.code in (ref.fingerprint, ref.code.fingerprint)  # format 2 left kernels out
    if not is_same or any(changed_files(cell.imports, run.folder) for cell in result.finished):
        raise InputError(f"the code of {result.method} has changed since this run; run it again")
    return Recipe(
        method=ref,
        sweep=result.sweep,
        scale=data.scale,
        geometry_scales=(data.scale, *data.other_scales) if result.has_learnt_geometry else (),
        insists_on_geometry=True,
        tuning=TuningSpec(manifest.metric, manifest.tuning_folds),
        seed=manifest.seed,
        decision=spec.decision or manifest.decision,
    )


def all_rows(run: Run, result: Result) -> Dataset:
    """With the groups and the time order that the run's splits kept to."""
    data = _reload(run, result)
    if not result.data.in_time_order:
        data = replace(data, times=None)
    return data if result.data.spec.get("as_is") else with_copies_together(data)


def _reload(run: Run, result: Result) -> Dataset:
    """The data as the run had it, whether its files moved with the run or stayed."""
    spec, problems = result.data.spec, []
    files = {
        key: run.manifest.locations(spec[key], run.folder)
        for key in ("path", "test")
        if spec.get(key)
    }
    changed = f"the data of {result.dataset} has changed since this run"
    if run.manifest.kbench != __version__:
        changed += f", or kbench {run.manifest.kbench} gave its columns other roles"
    changed += "; run it again"
    for places in product(*files.values()):
        if missing := [place for place in places if not place.exists()]:
            problems.append(f"{missing[0]}: no such file; {WHERE_DATA_MUST_BE}")
            continue
        moved = dict(zip(files, map(str, places), strict=True))
        try:
            data = load(DatasetSpec.model_validate(spec | moved), Path())
        except InputError as error:
            problems.insert(0, f"{changed}. Reading it now stops at this: {error}")
            continue
        if result.data.positive is not None:
            data = replace(data, positive=result.data.positive)
        if result.data.checksum in (data.checksum, format_2.checksum(data)):
            return data
        problems.insert(0, changed)
    raise InputError(problems[0])
