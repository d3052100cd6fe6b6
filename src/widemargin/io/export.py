"""Writing a model for use without widemargin; see docs/reference/exports.md."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from widemargin.io.atomic import PathLike, replacing
from widemargin.io.libsvm.export import (
    has_text,
    labels_file,
    libsvm_model,
    range_file,
    without_offset_at_index_0,
)
from widemargin.io.predictor import InexpressibleError, Predictor
from widemargin.io.scikit.scalers import without_pipeline

SUFFIXES = {".onnx": "onnx", ".model": "libsvm", ".libsvm": "libsvm"}


def export(model: Any, path: PathLike, format: str | None = None) -> list[Path]:
    """Write a fitted model for use without widemargin.

    Parameters
    ----------
    model : estimator
        A fitted widemargin estimator, or a scikit-learn pipeline of scalers before one.
    path : str or path-like
        The file to write.
    format : {"onnx", "libsvm"}, default=None
        None goes by the suffix: ".onnx", or ".model" and ".libsvm". ONNX needs the `onnx` extra.

    Returns
    -------
    list of pathlib.Path
        The files written. Beside a LIBSVM model, `.range` holds its scaling and `.labels` the
        numbers of its text labels.

    Raises
    ------
    ValueError
        If the format cannot express the model exactly. No file changes then.

    See Also
    --------
    save : Writes a file that widemargin reads back whole.
    compress : Makes the model smaller first.

    Examples
    --------
    >>> import tempfile
    >>> from widemargin import SVC, export
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = export(SVC().fit([[0], [1]], ["no", "yes"]), f"{folder}/answer.model")
    >>> [file.name for file in files]
    ['answer.model', 'answer.model.labels']
    """
    if format is None and (format := SUFFIXES.get(Path(path).suffix.lower())) is None:
        raise ValueError(
            f"The name {Path(path).name!r} does not show the format. End it in .onnx or .model, "
            "or give the format: 'libsvm' or 'onnx'."
        )
    if format not in WRITERS:
        raise ValueError(f"The format must be 'libsvm' or 'onnx'; got {format!r}.")
    name, write = WRITERS[format]
    try:
        return write(Predictor.of(without_pipeline(model)), Path(path))
    except InexpressibleError as error:
        raise ValueError(f"{name} cannot express {error}.") from None


def _write_libsvm(predictor: Predictor, path: Path) -> list[Path]:
    model, preparation = without_offset_at_index_0(libsvm_model(predictor), predictor.preparation)
    classes, written = getattr(predictor.estimator, "classes_", np.empty(0)), [path]
    with ExitStack() as drafts:
        model.write(file := drafts.enter_context(replacing(path)))
        for beside, is_needed, content in [
            (Path(f"{path}.range"), predictor.is_scaled, partial(range_file, preparation)),
            (Path(f"{path}.labels"), has_text(classes), partial(labels_file, classes)),
        ]:
            if is_needed or os.path.exists(beside):  # an earlier model's must not stay
                file.flush()
                (file := drafts.enter_context(replacing(beside))).write(content())
                written.append(beside)
    return written


def _write_onnx(predictor: Predictor, path: Path) -> list[Path]:
    try:
        import onnx  # noqa: F401
    except ImportError:
        raise ImportError("Exporting to ONNX needs: pip install 'widemargin[onnx]'") from None
    from widemargin.io.onnx.model import onnx_model

    content = onnx_model(predictor).SerializeToString()
    with replacing(path) as file:
        file.write(content)
    return [path]


WRITERS = {"libsvm": ("LIBSVM's format", _write_libsvm), "onnx": ("An ONNX graph", _write_onnx)}
