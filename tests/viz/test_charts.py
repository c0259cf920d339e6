from types import SimpleNamespace

import numpy as np
import pytest

from keras_pointgraph import InputError, viz


def lines(figure):
    return {ax.get_title(): [line.get_xydata().tolist() for line in ax.lines] for ax in figure.axes}


def test_confusion_shows_each_true_class_in_percent(tmp_path):
    names = [r"$\frac{$", "<b>b</b>", "absent"]
    ax = viz.confusion([[3, 1, 0], [0, 2, 0], [0, 0, 0]], names, path=tmp_path / "matrix.png").axes[0]
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(0, 0): "75", (1, 0): "25", (1, 1): "100"}
    assert [label.get_text() for label in ax.get_yticklabels()] == names
    assert ax.get_ylabel() == "Truth"


def test_confusion_needs_a_name_for_each_row():
    with pytest.raises(InputError, match="row and column per class"):
        viz.confusion(np.eye(3), ["a", "b"])


def test_curves_are_the_same_from_a_log_a_dict_and_a_history(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("epoch,accuracy,loss,val_loss,val_miou\n0,0.5,2,NA,\n1,0.75,1,1.5,0.25\n")
    history = {"accuracy": [0.5, 0.75], "loss": [2, 1], "val_loss": [1.5], "val_miou": [0.25]}  # validation_freq=2
    expected = {"loss": [[[0, 2], [1, 1]], [[1, 1.5]]], "accuracy": [[[0, 0.5], [1, 0.75]]], "miou": [[[1, 0.25]]]}
    for source in (log, history, SimpleNamespace(history=history, epoch=[0, 1])):
        assert list(lines(viz.curves(source)).items()) == list(expected.items())


def test_curves_of_a_resumed_run_keep_its_epochs():
    history = SimpleNamespace(history={"loss": [2, 1]}, epoch=[5, 6])
    assert lines(viz.curves(history)) == {"loss": [[[5, 2], [6, 1]]]}


@pytest.mark.parametrize(
    ("text", "message"), [(None, "cannot read it"), ("loss\n1\n", "no epoch column"), ("epoch,loss\n", "no numbers")]
)
def test_a_bad_log_names_the_cure(tmp_path, text, message):
    if text:
        (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        viz.curves(tmp_path / "log.csv")
