"""The parameters of scikit-learn's estimators, and of ours, whose direction of regularisation is known."""

from typing import Any

from ...formulations.custom.regularisation_direction import RegularisingDirection

_TREES = (
    "DecisionTreeClassifier", "ExtraTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier",
    "GradientBoostingClassifier", "HistGradientBoostingClassifier",
)  # fmt: skip
_BOOSTING = ("AdaBoostClassifier", "GradientBoostingClassifier", "HistGradientBoostingClassifier")
_BAGGING = ("BaggingClassifier", "RandomForestClassifier", "ExtraTreesClassifier")
_OURS = ("SVMClassifier", "LogisticClassifier")
_KERNELS = ("SVC", "NuSVC", "Nystroem", "RBFSampler", "KernelPCA", *_OURS)
_PROJECTIONS = ("PCA", "KernelPCA", "TruncatedSVD", "NMF", "FastICA", "FactorAnalysis", "Nystroem")
_NAIVE_BAYES = ("BernoulliNB", "CategoricalNB", "ComplementNB", "MultinomialNB")
# For each direction, the parameters and the classes in which they have it.
_KNOWN: dict[RegularisingDirection, dict[str, tuple[str, ...]]] = {
    RegularisingDirection.SMALLER: {
        "C": ("SVC", "LinearSVC", "LogisticRegression", "PassiveAggressiveClassifier", *_OURS),
        "gamma": _KERNELS,
        "degree": (*_KERNELS, "PolynomialFeatures", "SplineTransformer"),
        "max_depth": _TREES,
        "max_leaf_nodes": _TREES,
        "n_estimators": _BOOSTING,
        "learning_rate": _BOOSTING,
        "max_iter": ("HistGradientBoostingClassifier",),
        "n_components": _PROJECTIONS,
        "k": ("SelectKBest",),
        "percentile": ("SelectPercentile",),
        "alpha": ("SelectFpr", "SelectFdr", "SelectFwe"),
        "n_features_to_select": ("RFE", "SequentialFeatureSelector"),
    },
    RegularisingDirection.LARGER: {
        "alpha": ("RidgeClassifier", "SGDClassifier", "Perceptron", "MLPClassifier", *_NAIVE_BAYES),
        "nu": ("NuSVC",),
        "l1_ratio": ("LogisticRegression", "SGDClassifier", *_OURS),
        "min_samples_leaf": _TREES,
        "min_samples_split": _TREES,
        "min_impurity_decrease": _TREES,
        "ccp_alpha": _TREES,
        "l2_regularization": _TREES,
        "n_neighbors": ("KNeighborsClassifier",),
        "shrinkage": ("LinearDiscriminantAnalysis",),
        "reg_param": ("QuadraticDiscriminantAnalysis",),
        "var_smoothing": ("GaussianNB",),
    },
    RegularisingDirection.NEITHER: {"n_estimators": _BAGGING},
}
# A whole number counts, whereas a fraction is a share, so the two have no order between them.
_COUNT_OR_SHARE = ("n_components", "n_features_to_select", "min_samples_leaf", "min_samples_split")
_NONE_IS_NO_LIMIT = ("max_depth", "max_leaf_nodes", "n_components")


def direction_of_parameter(estimator: Any, name: str, values: list[Any]) -> RegularisingDirection | None:
    """`name` may lead into a pipeline, as svc__C does. A class from elsewhere may mean anything by it."""
    path, _, parameter = name.rpartition("__")
    owner = type(estimator.get_params().get(path) if path else estimator)
    if owner.__module__.partition(".")[0] not in ("sklearn", "margin_models"):
        return None
    if parameter in _COUNT_OR_SHARE and {int, float} <= set(map(type, values)):
        return None
    if None in values and parameter not in _NONE_IS_NO_LIMIT:
        return None
    return next((way for way, known in _KNOWN.items() if owner.__name__ in known.get(parameter, ())), None)
