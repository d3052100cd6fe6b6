"""Writing a model for use without widemargin. docs/export.md says what each format can hold."""

import os
from pathlib import Path
from typing import Any

from widemargin.io.atomic import PathLike, replacing
from widemargin.io.libsvm.export import libsvm_model, range_file, without_offset_at_index_0
from widemargin.io.predictor import InexpressibleError, Predictor


def export(model: Any, path: PathLike, format: str) -> list[Path]:
    """Write `model` as "libsvm" or "onnx", and return the files written.

    What the format cannot express exactly is a ValueError, and then no file changes.
    """
    if format not in WRITERS:
        raise ValueError(f"The format must be 'libsvm' or 'onnx'; got {format!r}.")
    name, write = WRITERS[format]
    try:
        return write(Predictor.of(model), Path(path))
    except InexpressibleError as error:
        raise ValueError(f"{name} cannot express {error}.") from None


def _write_libsvm(predictor: Predictor, path: Path) -> list[Path]:
    model, preparation = without_offset_at_index_0(libsvm_model(predictor), predictor.preparation)
    ranges = Path(f"{path}.range")
    # An earlier model's ranges must not stay beside this one.
    with_ranges = predictor.is_scaled or os.path.exists(ranges)
    with replacing(path) as file:
        model.write(file)
        if with_ranges:
            file.flush()
            with replacing(ranges) as beside:
                beside.write(range_file(preparation))
    return [path, ranges] if with_ranges else [path]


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
