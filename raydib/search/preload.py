"""The first import of an embedded worker. The trainable turns the collector on again.

Its passes over half-imported libraries find nothing, and slow a worker's start.
"""

import gc

gc.disable()
