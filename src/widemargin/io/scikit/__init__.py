"""Models to and from scikit-learn, its pipelines, and the patch of `sklearn.svm`."""
