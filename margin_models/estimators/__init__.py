"""The formulations as scikit-learn classifiers."""

from .built_in import LogisticClassifier, SVMClassifier
from .custom import CustomClassifier

__all__ = ["CustomClassifier", "LogisticClassifier", "SVMClassifier"]
