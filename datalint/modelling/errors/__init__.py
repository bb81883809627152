"""`errors`: where a model goes wrong. Only `fitting` imports scikit-learn, and only when no predictions are given."""
