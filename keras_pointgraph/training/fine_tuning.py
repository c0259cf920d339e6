"""The recipes that stand in when a user brings a model and a folder, but no recipe."""

from pathlib import Path

from keras_pointgraph import class_lists
from keras_pointgraph.datasets.folder import CLASS_LIST
from keras_pointgraph.files import PathLike
from keras_pointgraph.models import PointModel
from keras_pointgraph.recipe import Recipe, Settings


def fine_tuning_recipe(model: PointModel) -> Recipe:
    """Settings that suit a trained body and a folder of a few labelled clouds."""
    scene = model.spec.task == "scene"
    settings = Settings(30, 3 if scene else 8, "adamw", learning_rate=6e-3, balance=0.3, warmup=0.1)
    return Recipe({"name": "folder", "task": model.spec.task}, {"network": type(model).__name__}, settings)


def evaluation_recipe(model: PointModel, folder: PathLike) -> Recipe:
    """The public data set whose classes the model has, or else a folder labelled with the model's classes."""
    recipe, names = fine_tuning_recipe(model), model.spec.class_names
    for dataset, classes in class_lists.BY_DATASET.items():
        if classes == names:
            return Recipe({"name": dataset}, recipe.model)
    self_describing = Path(folder, CLASS_LIST).expanduser().is_file() or model.spec.task == "classification"
    numbered = all(name.startswith("label ") for name in names)
    return recipe if self_describing or numbered else recipe.with_changes({"data.classes": names})
