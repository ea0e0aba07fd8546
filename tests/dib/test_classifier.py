import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from raydib.dib import plan
from raydib.errors import InputError
from raydib.model.dib_classifier import DIBClassifier

SMALL = [{"type": "dense", "width": 16}]


@parametrize_with_checks(
    [DIBClassifier(2, network=SMALL, first_epochs=3, later_epochs=1, device="cpu", random_state=0)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_every_setting_is_a_parameter():
    assert plan.DIB.settings.model_fields.keys() - DIBClassifier().get_params().keys() == {
        "prior_use"
    }


def test_images_are_learnt(digits, device):
    x, y = digits.train.features.images[..., 0], digits.train.labels
    model = DIBClassifier(2, first_epochs=3, later_epochs=2, device=device, random_state=0).fit(
        x, y
    )
    unseen = digits.validation.features.images[..., 0]
    assert model.score(unseen, digits.validation.labels) > 0.9
    assert model.settings_["layer_kernel"] == 3
    first, second = model.staged_predict_proba(unseen)
    np.testing.assert_allclose(second, model.predict_proba(unseen), atol=1e-5)
    assert not np.allclose(first, second)


def test_a_frame_with_text_and_gaps_is_learnt():
    frame = pd.DataFrame({"colour": ["red", "blue", None] * 40, "size": [1.0, np.nan] * 60})
    labels = ["a", "b", "c"] * 40
    model = DIBClassifier(2, recipe="paper", learning_rate=0.01, random_state=0).fit(frame, labels)
    assert model.predict(frame).tolist() == labels
    assert model.rounds_report_[-1]["ensemble_accuracy"] == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"network": [{"type": "dense"}]}, r"network\[0\]: .*needs a width"),
        ({"recipe": "quick"}, "recipe='quick'"),
        ({"device": "tpu"}, "device: 'tpu'"),
    ],
)
def test_bad_parameters_are_named(given, message):
    with pytest.raises(InputError, match=message):
        DIBClassifier(**given).fit(np.eye(4), [0, 1, 0, 1])
