"""Plans for LLM training and serving: evaluate them, sweep them into cubes, and ask the cubes.

docs/guides/use-python.md is the manual. Each function does what the command of its name does.
"""

from ._call import InputError
from ._core import version as __version__
from ._cube import Cube, open
from ._model import Model, model
from ._points import calibrate, catalog, evaluate, evaluate_points, launch, models
from ._runs import assemble, plan, recommend, run, search, suggest, validate

__all__ = [
    "Cube", "InputError", "Model", "__version__", "assemble", "calibrate", "catalog", "evaluate",
    "evaluate_points", "launch", "model", "models", "open", "plan", "recommend", "run", "search",
    "suggest", "validate",
]
