"""The Lambda entry point."""

import gc
import os

# Imports make many objects and no garbage. Collecting at the usual threshold slows a cold start.
if "AWS_LAMBDA_RUNTIME_API" in os.environ:
    gc.set_threshold(200_000)
