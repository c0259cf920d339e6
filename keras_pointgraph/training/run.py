"""Running a recipe through `model.fit`, so that it can be stopped at any moment and resumed."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from keras_pointgraph.datasets import Dataset
from keras_pointgraph.datasets.joined import JoinedSplits
from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike
from keras_pointgraph.losses import PointCrossentropy
from keras_pointgraph.models import PointModel
from keras_pointgraph.recipe import Recipe
from keras_pointgraph.training.building import add_l2, build_model, build_optimizer, forget_moments
from keras_pointgraph.training.devices import find_devices
from keras_pointgraph.training.run_folder import Progress, RunFolder, state_variables
from keras_pointgraph.training.stages import Stage, plan_stages

CHECKPOINT_SECONDS = 60.0
LOG_SECONDS = 10.0  # drawing the curves takes longer than a very short epoch


def train(
    recipe: Recipe,
    data: Dataset,
    out: PathLike,
    start: PointModel | None = None,
    max_minutes: float | None = None,
    precision: str | None = None,
    report: Callable[[str], None] = print,
    verbose: int | str = "auto",
) -> Path:
    """Train into the folder `out`, or go on from its checkpoint. Returns the best model on validation, a .keras file.

    Args:
        start: fine-tune this model, not a new one from the recipe.
        max_minutes: stop after so long; the same call then resumes.
        precision: a Keras dtype policy. By default, the fastest on the devices found.
    """
    deadline = math.inf if max_minutes is None else time.monotonic() + 60 * max_minutes
    settings, devices = recipe.training, find_devices()
    keras.utils.set_random_seed(settings.seed)
    model = start or build_model(recipe, data.class_names)
    precision = precision or devices.precision(model)
    report(f"Training on {devices.description} in {precision}.")
    data = JoinedSplits(data) if settings.train_on_validation else data
    early, late = plan_stages(settings, data, model, precision, devices)
    identity = {
        "settings": {name: value for name, value in recipe.to_dict().items() if name != "about"},
        "data": [data.class_names, data.sizes, early.steps],
        "starting weights": start and hashlib.sha256(b"".join(w.tobytes() for w in start.get_weights())).hexdigest(),
    }
    folder = RunFolder(Path(out).expanduser(), identity, writer=devices.worker == 0)
    with devices.scope():
        for model in [early.model] if late.model is early.model else [early.model, late.model]:
            if settings.optimizer == "adam" and settings.weight_decay:
                add_l2(model, settings.weight_decay)
            loss = PointCrossentropy(settings.label_smoothing, iou_weight=settings.iou_weight)
            optimizer = build_optimizer(settings, early.steps, late.steps)
            model.compile(optimizer, loss, jit_compile=devices.use_xla(model, late.last_step))
            model.optimizer.build(model.trainable_weights)
        progress = folder.open(recipe, early.model)
    if devices.total(progress.step) != devices.workers * progress.step:
        raise InputError(f"The workers see different checkpoints. Put {folder.path} where all of them can read it.")
    if progress.step:
        report(f"Resuming at step {progress.step} of {late.last_step}.")

    keeper = _Keeper(folder, progress, early, deadline, lambda wish: devices.total(wish) > 0)
    while progress.step < late.last_step and not keeper.out_of_time:
        if keeper.stage is early and progress.step >= late.first_step:
            keeper.stage = late
            for ours, theirs in zip(state_variables(late.model), state_variables(early.model), strict=True):
                ours.assign(keras.ops.convert_to_numpy(theirs))
            if progress.step == late.first_step:
                forget_moments(late.model.optimizer)
            late.model.train_function = None  # or Keras would trace a slower step, for clouds of any size
        epoch, skip = keeper.stage.place(progress.step)
        report(f"Epoch {epoch + 1} of {settings.epochs}")
        devices.fit_epoch(keeper.stage.model, keeper.stage.feeds, epoch, skip, [keeper], verbose)
    folder.save_log(progress)
    if progress.step < late.last_step:
        report(f"Stopped at step {progress.step} of {late.last_step}. The same command goes on from there.")
    return folder.model_file


class _Keeper(keras.callbacks.Callback):
    """Counts steps, watches the clock, and writes the checkpoint, the log and the best model."""

    def __init__(
        self, folder: RunFolder, progress: Progress, stage: Stage, deadline: float, agree: Callable[[bool], bool]
    ) -> None:
        super().__init__()
        self.folder, self.progress, self.stage, self.deadline, self.agree = folder, progress, stage, deadline, agree
        self.out_of_time = False
        self.saved_at, self.logged_at = time.monotonic(), -math.inf

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError(f"The loss became {logs['loss']} at step {self.progress.step}. Lower the learning rate.")
        self.progress.step += 1
        self.out_of_time = self.model.stop_training = self.agree(time.monotonic() > self.deadline)
        # An epoch's last step is saved only with its validation, so a kill between the two loses no log row.
        _, within = self.stage.place(self.progress.step)
        if within and self.agree(time.monotonic() > self.saved_at + CHECKPOINT_SECONDS):
            self._checkpoint()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        progress, score = self.progress, logs.get(f"val_{self.model.default_metrics()[-1].name}")
        if score is None or progress.best is None or score >= progress.best:
            progress.best = score and float(score)
            self.folder.save_model(self.model)
        done, within = self.stage.place(progress.step)
        row = {
            "epoch": done + within / self.stage.steps,
            "seconds": progress.seconds + time.monotonic() - self.saved_at,
        }
        progress.log.append({name: round(float(value), 5) for name, value in {**row, **logs}.items()})
        self._checkpoint()
        if self.saved_at > self.logged_at + LOG_SECONDS:
            self.folder.save_log(progress)
            self.logged_at = self.saved_at

    def _checkpoint(self) -> None:
        now = time.monotonic()
        self.progress.seconds, self.saved_at = self.progress.seconds + now - self.saved_at, now
        self.folder.save_checkpoint(self.model, self.progress)
