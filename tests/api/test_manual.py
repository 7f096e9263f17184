"""docs/api.md is true."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


def test_the_page_names_every_route_and_no_other(api):
    paths = api.get("/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"`((?:GET|POST) /\S+)`", PAGE)) == routes | {"GET /openapi.json", "POST /mcp"}


def test_its_example_ends_in_a_warning(store, server_url):
    script = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environ = os.environ | store.environ | {"HARK_URL": server_url, "PATH": path}

    done = subprocess.run(["bash", "-ec", script], env=environ, check=True, capture_output=True, text=True)

    *_, opening, check = map(json.loads, done.stdout.splitlines())
    assert opening["experiences"] and check["verdict"] == "avoid"
    assert check["lesson"]["instead"][-1]["arguments"]["query"].endswith("FROM country")
