"""Small neural networks for tables, as scikit-learn estimators."""

from ._estimators import BohtaClassifier, BohtaRegressor, DataWarning

__all__ = ["BohtaClassifier", "BohtaRegressor", "DataWarning"]
