# SPDX-License-Identifier: BSD-3-Clause
"""crux.gp.GPRegressor in the hands of scikit-learn."""

import pytest
from program_support import FULL
from python_support import curve

from crux.gp import GPRegressor

checks = pytest.importorskip("sklearn.utils.estimator_checks", reason="no scikit-learn")
selection = pytest.importorskip("sklearn.model_selection")
pipeline = pytest.importorskip("sklearn.pipeline")
preprocessing = pytest.importorskip("sklearn.preprocessing")


@pytest.mark.filterwarnings("ignore")
def test_acceptance_check_estimator_passes():
    checks.check_estimator(GPRegressor() if FULL else GPRegressor(optimize={"steps": 3, "starts": 1}))


def test_it_works_in_other_processes_and_in_pipelines():
    x, y = curve(150)
    folds = selection.KFold(4, shuffle=True, random_state=0)
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), GPRegressor())
    alone = selection.cross_val_score(model, x, y, cv=folds)
    assert alone.min() > 0.9
    assert selection.cross_val_score(model, x, y, cv=folds, n_jobs=2, error_score="raise") == pytest.approx(alone)
    search = selection.GridSearchCV(GPRegressor(), {"kernel": ["linear", "rbf"]}, cv=folds, n_jobs=2).fit(x, y)
    assert search.best_params_ == {"kernel": "rbf"}
