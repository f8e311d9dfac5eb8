"""Opening an ONNX graph."""

from pathlib import Path
from typing import Any

import onnxruntime

from elroy_like import text
from elroy_like.errors import ModelError

onnxruntime.set_default_logger_severity(4)  # fatal errors only


def open_session(path: Path, threads: int = 0, packed: bool = True) -> Any:
    """Load a graph. `threads=0` is one a core. Weights that are not `packed` are read straight from disk."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.disable_prepacking", "0" if packed else "1")
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        cause = text.shorten(str(error).rpartition(":")[2], 80)
        step = f"Delete {path.parent} and it is made again, which may take a new download."
        raise ModelError(f"Could not load a model ({cause}). {step}") from None
