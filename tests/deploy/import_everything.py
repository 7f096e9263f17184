"""Run in a built package: makes every import that its code has, lazy ones too, and prints those that fail."""

import ast
import importlib
import sys
from pathlib import Path

# Never loaded on a stack: the command line and its helpers, hooks, the local embedder, and a sample
# for a workflow to inspect.
_LOCAL = (
    "hark/__main__.py",
    "hark/client/hooks/",
    "hark/hosted/models/embedders/local.py",
    "hark/hosted/models/embedders/english.py",
    "hark/hosted/models/embedders/multilingual.py",
    "hark/hosted/models/embedders/download.py",
    "hark/hosted/workflows/pinning.py",
    "hark/bundled/workflows/ci-triage/example/",
)
_OPTIONAL = {("hark/hosted/workflows/pins.py", "platformdirs")}


def main():
    sys.path.insert(0, "")
    for path in (*Path("hark").rglob("*.py"), *Path("handler").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())) if not str(path).startswith(_LOCAL) else ():
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
                try:
                    exec(ast.unparse(node), {})
                except ImportError as error:
                    if (str(path), error.name) not in _OPTIONAL:
                        print(f"{path}:{node.lineno}: {error}")
    importlib.import_module("hark.api.openapi").openapi_document()


if __name__ == "__main__":
    main()
