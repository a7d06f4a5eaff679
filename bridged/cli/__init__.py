"""bridgectl. `group.py` finds the commands in the other modules, each of which is a subject's."""

import gc

# A command is over in a moment, and would spend a tenth of that looking for garbage among what it has just imported.
gc.set_threshold(100_000)
