"""SpeechBrain and Transformers import torchaudio, whose x86 wheel cannot load beside the CPU build of PyTorch.

Nothing that Awrad uses of either calls it, so an empty module will do. Import this before them.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from importlib.util import module_from_spec

try:
    import_module("torchaudio")
except OSError:
    sys.modules["torchaudio"] = stand_in = module_from_spec(ModuleSpec("torchaudio", None))
    vars(stand_in)["__version__"] = version("torchaudio")
