"""How the record tells the code above it, which it may not import, of a change.

Each signal is sent inside the change's transaction.
"""

from django.dispatch import Signal

Moved = dict[str, list[int]]

# With `item`, `target` and `moved`. On a merge, a receiver notes in `moved` the ids of
# the rows that it moved. The audit entry keeps that, and hands it back on an undoing.
hardware_merged = Signal()
hardware_unmerged = Signal()

# With `model`, when it is embargoed and when it then gains a name. A receiver ties the
# texts that name it to the model, so that they are hidden with it.
embargo_widened = Signal()
