import pytest
from sklearn.svm import SVC, SVR

from teachset.models.reading import read


@pytest.mark.parametrize("model", [SVC(C=1000, gamma=1.0), SVR(C=1000, gamma=1.0, epsilon=0.2)])
def test_a_plain_machine_keeps_its_settings_though_it_too_has_an_attribute_nu(model):
    learner = read(model.fit([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1])).core
    assert learner.estimator.get_params() == model.get_params()
    assert not learner.pins
    assert not learner.notes
