"""The fields of a study's rows, in their order, with what tables, figures and checks must know of each."""

from enum import Flag, auto


class Trait(Flag):
    PLAIN = 0
    TEXT = auto()  # It is no number, so it cannot be a figure's y.
    CHOSEN = auto()  # The problem file sets it, so the seeds share its values.
    FITTED = auto()  # It may be fitted to the data, and then differs by seed.
    TUNED = auto()  # It describes the setting that an outer fold chose.
    IDENTITY = auto()  # It tells whether a row of another run is the same row.
    RESULT = auto()  # It is copied from the Result.
    TIME = auto()
    INCIDENTAL = auto()  # It tells how the answer was reached, which depends on the machine.
    COMPARED = auto()  # It needs `compare_to`.


_NAME = Trait.TEXT | Trait.CHOSEN
_OF_GRID = Trait.CHOSEN | Trait.FITTED
_OF_SOLVE = Trait.RESULT | Trait.INCIDENTAL

FIELDS: dict[str, Trait] = {
    "data": _NAME | Trait.IDENTITY,
    "name": _NAME | Trait.IDENTITY,
    "formulation": _NAME | Trait.IDENTITY | Trait.TUNED,
    "loss": _NAME | Trait.IDENTITY | Trait.TUNED,
    "l1_ratio": Trait.CHOSEN | Trait.IDENTITY | Trait.TUNED,
    "params": _NAME | Trait.IDENTITY | Trait.TUNED,
    "kernel": _NAME | Trait.FITTED | Trait.TUNED,  # a label, made of gamma and the last two fields
    "gamma": _OF_GRID | Trait.TUNED,
    "multiclass": _NAME | Trait.TUNED,
    "intercept": Trait.PLAIN,
    "class_weight": _NAME,
    "penalty_factor": _NAME,
    "penalty_groups": _NAME,
    "solver": _NAME | Trait.IDENTITY,
    "algorithm": Trait.TEXT | _OF_SOLVE,
    "tol": Trait.CHOSEN,
    "condition": Trait.CHOSEN,
    "options": _NAME | Trait.IDENTITY,
    "lambda": _OF_GRID | Trait.TUNED,
    "C": _OF_GRID | Trait.TUNED,
    "log10_lambda": _OF_GRID,
    "log10_C": _OF_GRID | Trait.IDENTITY,
    "status": Trait.TEXT | _OF_SOLVE,
    "solver_status": Trait.TEXT | _OF_SOLVE,
    "message": Trait.TEXT | _OF_SOLVE,
    "objective": Trait.RESULT,
    "log10_objective": Trait.RESULT,
    "lower_bound": _OF_SOLVE,
    "upper_bound": _OF_SOLVE,
    "gap": _OF_SOLVE,
    "excess": Trait.INCIDENTAL,
    "margin": Trait.RESULT,
    "n_support": Trait.PLAIN,
    "n_nonzero": Trait.PLAIN,
    "train_accuracy": Trait.PLAIN,
    "test_accuracy": Trait.PLAIN,
    "cv_score": Trait.PLAIN,
    "cv_se": Trait.PLAIN,
    "selected": Trait.PLAIN,
    "best": Trait.PLAIN,
    "test_score": Trait.PLAIN,
    "angle": Trait.COMPARED,
    "distance": Trait.COMPARED,
    "margin_ratio": Trait.COMPARED,
    "iterations": _OF_SOLVE,
    "seconds": _OF_SOLVE | Trait.TIME,
    "build_seconds": _OF_SOLVE | Trait.TIME,
    "solve_seconds": _OF_SOLVE | Trait.TIME,
    "check_seconds": _OF_SOLVE | Trait.TIME,
    "timing": Trait.TEXT | Trait.INCIDENTAL,
    "model": _NAME,
    "estimator": _NAME,
    "steps": _NAME,
    "threshold": Trait.PLAIN,
    "solver_options": _NAME,
    "max_iter": Trait.PLAIN,
    "time_limit": Trait.PLAIN,
    "warm_start": Trait.PLAIN,
    "source": _NAME,
    "seed": Trait.CHOSEN,
    "train_size": Trait.CHOSEN,
    "label_noise": Trait.CHOSEN,
    "feature_noise": Trait.CHOSEN,
    "test_noise": Trait.CHOSEN,
    "generate": _NAME,
    "n_train": Trait.CHOSEN | Trait.FITTED,
    "n_features": Trait.CHOSEN,
    "formula": _NAME | Trait.IDENTITY,
    "kernel_name": _NAME,
    "kernel_params": _NAME,  # all but gamma
    "auto_packages": Trait.TEXT | Trait.INCIDENTAL,
    "solves": Trait.PLAIN,  # that an estimator made while it was fitted to all the training rows
    "solves_certified": Trait.PLAIN,
    "fold_solves": Trait.PLAIN,  # that it made in the folds of `select` and `evaluate`
    "fold_solves_certified": Trait.PLAIN,
}


def fields_with(traits: Trait) -> tuple[str, ...]:
    """The fields that have any of these traits."""
    return tuple(name for name, own in FIELDS.items() if own & traits)


TIMES = fields_with(Trait.TIME)
