"""Choosing and loading the engine that runs an embedded model."""

import re

from elroy_like.models import converting
from elroy_like.models.embedded.protocol import Runtime
from elroy_like.report import Reporter

_OUR_GRAPH = re.compile(r"HuggingFaceTB/(?:SmolLM2-[\w.]+-Instruct|SmolLM3-3B)")
_ROOM = 8192  # tokens


def load(name: str, reporter: Reporter) -> Runtime:
    """The engine for a model: our own ONNX graph for the SmolLM family, and transformers for any other."""
    if _OUR_GRAPH.fullmatch(name):
        from elroy_like.models.embedded.smollm import SmolLM

        return SmolLM(converting.converted(name, "elroy_like.models.embedded.graph", reporter=reporter), _ROOM)
    from elroy_like.models import hub
    from elroy_like.models.embedded.transformers_runtime import TransformersRuntime

    return TransformersRuntime(hub.fetch(name, reporter), _ROOM)
