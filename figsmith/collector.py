"""Python's garbage collector, tuned for the processes that Figsmith owns. A caller's interpreter is left alone."""

import atexit
import gc


def collect_less() -> None:
    """Importing PyTorch, MLflow and Dagster makes millions of lasting objects, and each full pass reads them all."""
    gc.set_threshold(5000, 10, 100)
    atexit.register(gc.freeze)
