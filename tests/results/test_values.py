"""A formulation's variables, duals and params stay with its result."""

import json
import pickle
import sys
import threading
import types
from dataclasses import replace

import numpy as np
import pytest
from samples import overlapping
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.solvers import Settings
from margin_models.solving.combined_result import combined

RESULT = mm.solve(mm.soft_margin(*overlapping()))
VALUES = {
    "variables": {"t": 1.5, "W": np.arange(6.0).reshape(2, 3), "z": np.array([1 + 2j, np.nan]), "c": 2j},
    "duals": (0.5, np.array([np.inf, -np.inf]), [np.ones(2), np.zeros((3, 2))], None, np.zeros((0, 2))),
    "params": {
        "plain": [1, 2.5, "é", None, True, 10**30, float("inf")],
        "scalars": (np.float32(0.1), np.int8(3), np.True_, np.str_("a"), np.complex64(1j)),
        "arrays": [np.array(["a", "bc"]), np.eye(2, dtype=bool), np.array([[1], None], object), np.array(3)],
        "keys": {(0, 1): {"$type": "array"}, 2: "two", "2": ()},
    },
}


@pytest.fixture(params=["file", "pickle"])
def reopened(request, tmp_path):
    def through_a_file(result):
        result.save(tmp_path / "m")
        json.loads((tmp_path / "m").read_text(), parse_constant=pytest.fail)
        return mm.load_result(tmp_path / "m")

    return through_a_file if request.param == "file" else lambda result: pickle.loads(pickle.dumps(result))


def test_they_come_back_with_their_shapes_and_types(reopened):
    loaded = reopened(replace(RESULT, **VALUES))
    for name, expected in VALUES.items():
        np.testing.assert_equal(getattr(loaded, name), expected)
    assert [type(value) for value in loaded.duals] == [type(value) for value in VALUES["duals"]]
    assert [array.dtype.kind for array in loaded.params["arrays"]] == list("UbOi")
    assert loaded.duals[4].shape == (0, 2)
    assert not (loaded.variables["W"].flags.writeable)
    assert not (loaded.duals[2][0].flags.writeable)


def test_they_are_none_where_they_do_not_exist(reopened):
    loaded = reopened(replace(RESULT, variables=None, duals=None, params=None))
    assert (loaded.variables, loaded.duals, loaded.params) == (None, None, None)


def test_the_callers_arrays_are_copied_and_stay_writable():
    given = np.ones(2)
    result = replace(RESULT, variables={"v": given, "t": np.array(2.0)}, params={"costs": [given]})
    given[0] = 7
    assert result.variables["v"].tolist() == result.params["costs"][0].tolist() == [1, 1]
    assert type(result.variables["t"]) is float


def test_a_param_that_cannot_be_kept_leaves_its_repr(reopened):
    lock = threading.Lock()
    loop = [1]
    loop.append(loop)
    loaded = reopened(replace(RESULT, params={"deep": [{"lock": lock}], "loop": loop}))
    assert loaded.params["deep"] == [{"lock": repr(lock)}]
    assert loaded.params["loop"][0] == 1


def test_a_pickle_keeps_a_lambda_and_a_file_its_repr(tmp_path):
    result = replace(RESULT, params={"f": lambda x: 2 * x})
    result.save(tmp_path / "m")
    assert mm.load_result(tmp_path / "m").params == {"f": repr(result.params["f"])}
    assert pickle.loads(pickle.dumps(result)).params["f"](3) == 6


def test_a_pickle_opens_without_the_module_of_a_param(monkeypatch):
    module = types.ModuleType("gone")
    module.Cost = type("Cost", (), {"__module__": "gone"})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "gone", module)
        stored = pickle.dumps(replace(RESULT, params={"cost": module.Cost}))
    assert pickle.loads(stored).params == {"cost": "<class 'gone.Cost'>"}


def test_each_part_keeps_its_own_and_the_whole_has_their_params(reopened):
    model = mm.soft_margin(*load_iris(return_X_y=True))
    parts = [
        replace(part, variables={"t": number}, duals=(np.full(2, number),), params={"nu": 0.3})
        for number, part in enumerate(mm.solve(model).parts)
    ]
    loaded = reopened(combined(model, parts, Settings(), 1.0))
    assert (loaded.params, loaded.variables, loaded.duals) == ({"nu": 0.3}, None, None)
    assert [(part.variables["t"], part.duals[0][0], part.params) for part in loaded.parts] == [
        (number, number, {"nu": 0.3}) for number in range(3)
    ]
