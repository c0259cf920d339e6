"""The learning rate at each step of a run."""

from typing import Any

from keras import ops
from keras.optimizers import schedules

from keras_pointgraph.layers.point_ops import Tensor
from keras_pointgraph.recipe import Settings


def build_schedule(settings: Settings, early_steps: int, late_steps: int) -> schedules.LearningRateSchedule:
    """For so many steps in each early and each late epoch."""

    def decay(peak: float, epochs: int, steps_per_epoch: int) -> schedules.LearningRateSchedule:
        if settings.decay_rate is not None:
            period = settings.decay_epochs * steps_per_epoch
            return schedules.ExponentialDecay(peak, period, settings.decay_rate, staircase=True)
        steps = epochs * steps_per_epoch
        rise = int(settings.warmup * steps)
        return schedules.CosineDecay(0.0 if rise else peak, steps - rise, 0.005, warmup_target=peak, warmup_steps=rise)

    early = settings.early_epochs
    first = decay(settings.learning_rate, early, early_steps)
    if early == settings.epochs:
        return first
    second = decay(settings.late_learning_rate or settings.learning_rate, settings.epochs - early, late_steps)
    return TwoSchedules(first, second, early * early_steps)


class TwoSchedules(schedules.LearningRateSchedule):
    """`first` for so many `steps`, then `second` from its start."""

    def __init__(self, first: Any, second: Any, steps: int) -> None:
        self.first, self.second, self.steps = first, second, steps

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        return ops.where(step < self.steps, self.first(step), self.second(step - self.steps))
