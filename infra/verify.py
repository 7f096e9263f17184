"""Checks a deployed URL the way an agent would use it."""

import time
from uuid import uuid4

from hark.client.http import HttpTransport
from hark.domain.errors import HarkError

WORKSPACE = "deployment-check"
_TASK = "Check that this deployment records a run and recalls it."
# New permissions take a while to apply everywhere.
_PATIENCE_SECONDS = 90


def verify(url: str, key: str, patience: float = _PATIENCE_SECONDS) -> list[str]:
    """Raises unless a run can be recorded. Gives a warning for each lesser fault."""
    api = HttpTransport(url, key, timeout=60)
    try:
        _await_health(api, time.monotonic() + patience)
        scope = {"skill": "deploy", "workflow": "deploy", "environment": uuid4().hex}
        run = f"/v1/runs/{api.request('POST', '/v1/runs', {'scope': scope, 'task': _TASK})['id']}"
        api.request("POST", f"{run}/check", {"tool": "ping"})
        api.request("POST", f"{run}/steps", {"tool": "ping", "ok": True})
        api.request("POST", f"{run}/finish", {"outcome": "succeeded"})
        recalled = api.request("POST", "/v1/recall", {"scope": scope, "task": _TASK})["experiences"]
        broken = [each for each in api.request("GET", "/v1/workflows")["items"] if each["problem"]]
    except HarkError as error:
        raise HarkError(
            f"The stack is deployed, but {url} failed its check. {error.message} "
            "See Troubleshooting in SETUP.md, then run this again."
        ) from None
    warnings = [f"The workflow {each['name']} does not load. {each['problem']}" for each in broken]
    if not recalled:
        warnings.append("The function cannot embed, so similar runs are not recalled yet. Its log says why.")
    return warnings


def _await_health(api: HttpTransport, deadline: float) -> None:
    while True:
        try:
            api.request("GET", "/health")
        except HarkError:
            if time.monotonic() > deadline:
                raise
            time.sleep(3)
        else:
            return
