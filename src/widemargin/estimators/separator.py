"""What the kernel classifiers that seek a separator, and not the widest one, have in common."""

from typing import ClassVar

from widemargin._runtime.sklearn_private import StrOptions
from widemargin.estimators.classifier import KernelClassifier


class SeparatingClassifier(KernelClassifier):
    _parameter_constraints: ClassVar[dict[str, list]] = {
        **KernelClassifier._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "multi_class": [StrOptions({"ovr", "ovo"})],
    }

    @property
    def break_ties(self) -> bool:  # type: ignore[override]
        """Tied votes go to the larger scores, so that `predict` follows `decision_function`."""
        return self.decision_function_shape == "ovr"
