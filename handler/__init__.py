"""The Lambda entry point."""

import gc
import os

# Both would slow a cold start.
if "AWS_LAMBDA_RUNTIME_API" in os.environ:
    # Imports make many objects and no garbage to collect.
    gc.set_threshold(200_000)
    # pydantic would read every library's metadata in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
