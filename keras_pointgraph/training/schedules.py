"""The learning rate at each step of a run."""

from typing import Any

from keras import ops
from keras.optimizers import schedules

from keras_pointgraph.layers.point_ops import Tensor
from keras_pointgraph.recipe import Settings


def build_schedule(settings: Settings, steps_per_epoch: int) -> schedules.LearningRateSchedule:
    def decay(peak: float, epochs: int) -> schedules.LearningRateSchedule:
        if settings.decay_rate is not None:
            period = settings.decay_epochs * steps_per_epoch
            return schedules.ExponentialDecay(peak, period, settings.decay_rate, staircase=True)
        steps = epochs * steps_per_epoch
        rise = int(settings.warmup * steps)
        return schedules.CosineDecay(0.0 if rise else peak, steps - rise, 0.005, warmup_target=peak, warmup_steps=rise)

    early = settings.early_epochs
    first = decay(settings.learning_rate, early)
    if early == settings.epochs:
        return first
    second = decay(settings.late_learning_rate or settings.learning_rate, settings.epochs - early)
    return TwoSchedules(first, second, early * steps_per_epoch)


class TwoSchedules(schedules.LearningRateSchedule):
    """`first` for so many `steps`, then `second` from its start."""

    def __init__(self, first: Any, second: Any, steps: int) -> None:
        self.first, self.second, self.steps = first, second, steps

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        return ops.where(step < self.steps, self.first(step), self.second(step - self.steps))
