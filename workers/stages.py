"""The table of stages."""

from emotrace.workers.advise.stage import Advise
from emotrace.workers.detect.stage import Detect
from emotrace.workers.learn.stage import Learn
from emotrace.workers.remember.stage import Remember
from emotrace.workers.runtime.stage import Stage

STAGES: dict[str, type[Stage]] = {stage.name: stage for stage in (Detect, Learn, Remember, Advise)}
# Those that need the embedder.
EMBEDDING = ("remember", "advise")
