"""The models, in their plugins' own words. One without a description is given by its name and options."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...interface.descriptions import Description
from ...interface.references import HORD, OPTUNA, TPE
from ...results.record import BenchmarkRecord, Recipe, SearchRecord, Step
from ...spec.keys import ModelKeys
from ..numbers import counted
from ..section import Section
from .passage import Passage, all_of, passage
from .written import written_table

_SEARCHES = {
    "hord": f"the HORD algorithm ({HORD})",
    "tpe": f"a tree-structured Parzen estimator ({TPE})",
    "random": "random search",
}


def on_models(section: Section) -> Iterator[Passage]:
    """A paragraph for each model. Models that differ only in their views share one."""
    record, alike = section.record, defaultdict[tuple[str, ...], list[Recipe]](list)
    for recipe in _recipes_with_a_score(record):
        alike[_name(recipe.model, "model"), *_details(section, recipe)].append(recipe)
    first_with: dict[Description, str] = {}
    for (_, *details), recipes in alike.items():
        steps = [step.description for step in (recipes[0].model, *recipes[0].transforms)]
        own = None if recipes[0].search or recipes[0].members else steps[0]
        if own and len(own.details) > 2 and first_with.setdefault(own, recipes[0].name) != recipes[0].name:
            details[: len(own.details)] = [f"The model itself had the settings of {first_with[own]}."]
        yield passage("Models", [*_introduction(recipes), *details], *steps)
    if failed := [model.name for model in record.models if model.status == "failed"]:
        yield passage("Models", [f"No score is given for {all_of(failed)}, whose fitting failed."])


def model_name(record: BenchmarkRecord, model: str) -> str | None:
    """What a model is, in a few words and without citations, where its plugin says so."""
    recipe = next((one for one in record.recipes if one.name == model), None)
    return recipe.model.description.name if recipe and recipe.model.description else None


def _recipes_with_a_score(record: BenchmarkRecord) -> list[Recipe]:
    """And those of their members, which come first."""
    recipes = {recipe.name: recipe for recipe in record.recipes or _from_names(record)}

    def with_members(name: str) -> Iterator[str]:
        for member in recipes[name].members if name in recipes else ():
            yield from with_members(member)
        yield name

    names = dict.fromkeys(name for one in record.models if one.status == "done" for name in with_members(one.name))
    return [recipes[name] for name in names if name in recipes]


def _from_names(record: BenchmarkRecord) -> Iterator[Recipe]:
    """For results that were stored without descriptions."""
    for model in record.models:
        yield Recipe(
            name=model.name,
            model=Step(plugin=model.plugin),
            transforms=tuple(Step(plugin=name) for name in (model.transform or "").split(", ") if name),
            views=() if model.members else model.views,
            members=model.members,
            search=model.tuning and SearchRecord(method=model.tuning.method, trials=model.tuning.trials),
        )


def _name(step: Step, kind: str) -> str:
    return step.description.cited_name if step.description else f"the {kind} plugin {step.plugin}"


def _introduction(recipes: Sequence[Recipe]) -> Iterator[str]:
    names, views = all_of(one.name for one in recipes), [one.views for one in recipes]
    subject = f"The model {names} was" if len(recipes) == 1 else f"The models {names} were"
    if not any(views):
        where = ""
    elif len(set(views)) == 1:
        where = f", applied to the view{'s' * (len(views[0]) > 1)} {all_of(views[0])}"
    else:
        where = f", applied to the views {all_of(' with '.join(own) for own in views)}, respectively"
    yield f"{subject} {_name(recipes[0].model, 'model')}{where}."


def _details(section: Section, recipe: Recipe) -> Iterator[str]:
    yield from recipe.model.description.details if recipe.model.description else _options(section, recipe)
    for position, step in enumerate(recipe.transforms):
        yield f"{'They were then' if position else 'Its inputs were first'} transformed by {_name(step, 'transform')}."
        yield from step.description.details if step.description else ()
    if recipe.transforms:
        yield f"{'Each' if len(recipe.transforms) > 1 else 'The'} transform was estimated on training subjects alone."
    if recipe.members:
        yield f"It received the predictions of {all_of(recipe.members)}."
    if any(model.transductive for model in section.record.models if model.name == recipe.name):
        yield "It is transductive: it was trained with the test subjects’ connectomes, but not with their targets."
    if recipe.search:
        yield from _search(recipe.search, section.record)


def _options(section: Section, recipe: Recipe) -> Iterator[str]:
    varied = next((model.varied for model in section.record.models if model.name == recipe.name), {})
    tables = written_table(section.run, "models")
    name = next((one for one in tables if recipe.name == one or (varied and recipe.name.startswith(f"{one}["))), "")
    written = {
        key: json.dumps(one, ensure_ascii=False) for key, one in written_table(section.run, "models", name).items()
    }
    skipped = {"plugin", "each", *ModelKeys.model_fields, *(recipe.search.space if recipe.search else ())}
    if options := [f"{key} = {value}" for key, value in (written | varied).items() if key not in skipped]:
        yield f"Its options were set to {all_of(options)}."


def _search(search: SearchRecord, record: BenchmarkRecord) -> Iterator[str]:
    method = _SEARCHES.get(search.method, search.method)
    space = "; ".join(f"the option {option} {values}" for option, values in search.space.items())
    yield (
        f"Within each training set, {counted(search.trials, 'trial')} of {method}, run in Optuna ({OPTUNA}), "
        f"searched {space or 'its options'}."
    )
    if record.split.validation:
        yield "Each trial was scored on the validation subjects."
    elif search.inner and record.split.inner_folds:
        fewest, most = record.split.inner_folds[0], record.split.inner_folds[-1]
        which = "all" if search.inner >= most else f"{'up to ' * (search.inner > fewest)}{search.inner:,} of the"
        yield f"Each trial was scored on {which} inner folds."
