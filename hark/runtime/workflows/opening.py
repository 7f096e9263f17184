"""Opens a workflow on one environment."""

from pathlib import Path

from hark.domain.errors import BadInput
from hark.domain.limits import NAME_CHARACTERS
from hark.domain.runs import Scope
from hark.domain.values import digest
from hark.domain.workflows import Adapter, Limits, Secrets, Workbench
from hark.runtime.workflows.format import Manifest
from hark.runtime.workflows.modules import load_function
from hark.runtime.workflows.problems import MANIFEST, broken
from hark.runtime.workflows.skills import load_skill
from hark.tools.functions import function_tool
from hark.tools.toolbox import Toolbox
from hark.tools.vault import Vault


def open_workbench(
    folder: Path, manifest: Manifest, name: str, target: str | None, secrets: Secrets
) -> Workbench:
    environment = manifest.environments[name]
    vault = Vault(secrets)
    if not target and environment.target:
        target = secrets(environment.target)
        if not target:
            raise BadInput(
                f"{manifest.name} has no target in {name}. Set {environment.target}, or pass --target."
            )
    vault.conceal_target(target or "")
    skill = load_skill(folder / manifest.skill).skill
    procedure = load_function(folder, "procedure", manifest.procedure) if manifest.procedure else None
    key = f"environments.{name}.adapter"
    connect = (
        load_function(folder, key, environment.adapter) if environment.adapter else lambda _: Adapter([])
    )
    try:
        adapter = connect(target or "")
        tools = [function_tool(function) for function in adapter.tools]
    except Exception as error:
        raise broken(folder / MANIFEST, key, vault.scrub(str(error))) from None
    place = f"{name}:{vault.scrub_identity(adapter.identity)}" if adapter.identity else name
    if len(place) > NAME_CHARACTERS:
        place = f"{place[: NAME_CHARACTERS - 17]}~{digest(place)[:16]}"
    return Workbench(
        Scope(skill.name, manifest.name, place),
        skill,
        Toolbox(tools, vault, [adapter.close] if adapter.close else []),
        Limits(**manifest.limits.model_dump()),
        procedure,
        adapter.revision,
    )
