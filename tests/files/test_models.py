import pickle

import joblib
import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from teachset import KernelPerceptron, TeachingError
from teachset.store.models import load_model, save_model
from teachset.wording import COMMAND, spelt

X, y = np.array([[-2.0, 1], [-1, 0], [1, 0], [2, 1]]), np.array([0, 0, 1, 1])


def test_a_perceptron_loads_with_no_extra_trust(tmp_path):
    model = KernelPerceptron(gamma=0.3).fit(X, y)
    save_model(model, tmp_path / "m")
    assert (load_model(tmp_path / "m").decision_function(X) == model.decision_function(X)).all()


def test_a_grid_search_loads_with_no_extra_trust(tmp_path):
    save_model(GridSearchCV(SVC(), {"C": [1, 10]}, cv=2).fit(X, y), tmp_path / "m")
    assert load_model(tmp_path / "m").predict(X).tolist() == y.tolist()


def test_an_untrusted_type_is_named_with_its_flag(tmp_path):
    save_model(make_pipeline(FunctionTransformer(np.flipud), SVC()).fit(X, y), tmp_path / "m")
    with pytest.raises(TeachingError, match=r"pass trusted=\['numpy\S*flipud'\]$") as caught:
        load_model(tmp_path / "m")
    *_, flag, name = spelt(caught.value.remedies[0], COMMAND).split()
    assert flag == "--trust"
    assert load_model(tmp_path / "m", trusted=[name])[0].func is np.flipud


@pytest.mark.parametrize(
    "dump",
    [
        lambda model, path: path.write_bytes(pickle.dumps(model)),
        joblib.dump,
        lambda model, path: joblib.dump(model, path, compress=3),
    ],
)
def test_a_pickle_needs_the_flag_whatever_its_name(tmp_path, dump):
    path = tmp_path / "model.skops"
    dump(SVC().fit(X, y), path)
    with pytest.raises(TeachingError, match="allow_pickle"):
        load_model(path)
    assert load_model(path, allow_pickle=True).predict(X).tolist() == y.tolist()


def test_a_libsvm_model_needs_its_cost(tmp_path):
    path = tmp_path / "svm.model"
    path.write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
        "nr_sv 1 1\nSV\n0.5 1:1 2:0\n-0.5 1:-1 2:0\n"
    )
    with pytest.raises(TeachingError, match="C must be given"):
        load_model(path)
    assert load_model(path, C=1).predict(X).tolist() == [-1, -1, 1, 1]


def test_a_model_from_another_version_is_mended_and_draws_one_clear_warning(tmp_path, monkeypatch):
    model = make_pipeline(SimpleImputer(), SVC()).fit(X, y)
    vars(model[0]).pop("_fill_dtype", None)
    vars(model[1]).pop("_effective_probability", None)
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.6.1")
        joblib.dump(model, tmp_path / "m")
    with pytest.warns(UserWarning, match=r"saved with scikit-learn 1\.6\.1, and this is") as caught:
        back = load_model(tmp_path / "m", allow_pickle=True)
    assert len(caught) == 1
    assert back.predict(X).tolist() == y.tolist()


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "m"
    save_model({"a": 1}, path)
    with pytest.raises(TeachingError, match="holds a dict"):
        load_model(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(TeachingError, match="damaged"):
        load_model(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(TeachingError, match="not a model file"):
        load_model(path)
