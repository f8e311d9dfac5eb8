"""Opening an ONNX graph."""

from pathlib import Path
from typing import Any

import onnxruntime

from elroy_like import text
from elroy_like.errors import ModelError

onnxruntime.set_default_logger_severity(4)


def open_session(path: Path, threads: int = 0, packed: bool = True) -> Any:
    """With no number of threads, one for each core. Weights that are not `packed` are used straight from the file."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.disable_prepacking", str(int(not packed)))
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        cause = text.shorten(str(error).rpartition(":")[2], 80)
        raise ModelError(f"Could not load a model ({cause}). Delete {path.parent} and it is made again.") from None
