"""The steps of one deployment. Each can be repeated, so the mend for a failure is to run it again."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from hark.access.keys import Keys
from hark.aws.stack import DATABASE_URL, DEMO_TARGET_URL, MAINTENANCE_URL, Stack
from hark.domain.access import Access, Role
from hark.domain.errors import BadInput, HarkError
from hark.domain.values import digest
from hark.hosted.models.embedders import open_embedder
from hark.hosted.workflows import WorkflowCatalog
from hark.memory.recall import spaces
from hark.settings import Settings, bundled
from hark.store.database import Database
from hark.store.migrate import migrate
from hark.store.roles import other_role
from infra import choices, databases, sam
from infra.package import find_workflows
from infra.toolchain import say

_DEMO_ADMIN_URL = "HARK_DEMO_ADMIN_URL"
_LONGEST_SECRET = 4096


class Deployment:
    def __init__(self, stack: Stack, options: choices.Options, settings: Settings) -> None:
        """Reads and checks everything, and changes nothing."""
        self._stack, self._options, self._settings = stack, options, settings
        self._places = [place.resolve() for place in (*settings.workflow_folders[1:], *options.workflows)]
        workflows = list(find_workflows(self._places))
        _, partition, _, _, account, _ = stack.aws.call("sts", "get_caller_identity")["Arn"].split(":", 5)
        arn = f"arn:{partition}:{{}}:{stack.aws.region}:{account}"
        self._role = f"hark_runtime_{digest(arn, stack.name)[:8]}"
        self.parameters = choices.choose(stack, arn, options, workflows)
        sam.require_free_bucket_stack(stack)
        names = choices.secrets_in(self.parameters)
        names += [] if self.parameters["Providers"] == "bedrock" else [choices.GEMINI_KEY]
        self._stored = stack.read_secrets([*{DATABASE_URL, MAINTENANCE_URL, DEMO_TARGET_URL, *names}])
        self._secrets = {name: self._find_secret(name) for name in names}
        self._urls = databases.find_urls(settings, self._stored)
        databases.require_reachable(self._urls.maintenance)
        self.warnings: list[str] = []
        say(f"Deploying {stack.name} to account {account} in {stack.aws.region}")

    def build(self, folder: Path) -> Path:
        return sam.build(folder, self._package_settings())

    def plain_commands(self) -> str:
        return sam.plain_commands(self._stack, self._package_settings(), self.parameters)

    def prepare_store(self, rotate_password: bool) -> Database:
        owner, runtime = self._urls.maintenance, self._urls.runtime
        if rotate_password and runtime and other_role(runtime, owner) != self._role:
            raise BadInput(f"You made the runtime role, so change its password and set {DATABASE_URL}.")
        if runtime is None or rotate_password:
            say(f"Setting up the database role {self._role}")
            runtime = databases.make_runtime_role(owner, self._role)
        else:
            databases.require_reachable(runtime)
        self._store({DATABASE_URL: runtime, MAINTENANCE_URL: owner, **self._secrets})
        role = other_role(runtime, owner)
        if role is None:
            self.warnings.append("The function runs as the schema's owner, so it could rewrite evidence.")
        applied = migrate(databases.from_here(owner), role, regrant=True)
        say(f"Applied {len(applied)} migrations" if applied else "The schema is up to date")
        return Database(databases.from_here(owner), timeout=60)

    def calibrate(self, database: Database) -> None:
        """Once for each space, so that a threshold of your own stays."""
        embedder = open_embedder(choices.embedder_of(self.parameters), self._secrets.get)
        status = spaces.space_status(database, embedder)
        if status.warning:
            self.warnings.append(status.warning)
        if not status.calibrated:
            say(f"Calibrating {embedder.space}")
            try:
                chosen = spaces.calibrate(database, embedder).chosen
            except HarkError as error:
                raise HarkError(
                    f"{error.message} Mend that, choose other --providers, or go on with --no-calibrate."
                ) from None
            say(f"Its threshold is {chosen.threshold:.2f}")

    def seed_demo(self) -> None:
        """Unless demos were asked for, a database that cannot hold their target turns them off."""
        if self.parameters["Demos"] == "off":
            return
        try:
            self._store({DEMO_TARGET_URL: self._demo_target()})
        except HarkError as error:
            mend = f"Set {_DEMO_ADMIN_URL} to such a role, and give --demos."
            if self._options.demos or DEMO_TARGET_URL in self._stored:
                raise HarkError(f"{error.message} {mend} Or give --no-demos.") from None
            self.parameters["Demos"] = "off"
            self.warnings.append(f"Public demos are off. {error.message} {mend}")

    def prepare_showcase(self) -> None:
        if self.parameters["Demos"] == "off":
            return
        say("Making the public pair of demo runs")
        try:
            if not self._stack.run_chore("FunctionName", "demo")["showcase"]:
                raise HarkError("Hark is paused, or a run failed; the log says why.")
        except HarkError as error:
            self.warnings.append(
                f"There is no public pair of runs yet. {error.message} The schedule retries."
            )

    def first_key(self, database: Database, workspace: str) -> str | None:
        keys = Keys(database)
        access = Access(keys.workspace(workspace))
        if any(key["revoked_at"] is None for key in keys.all(access)):
            return None
        return str(keys.create(access, name="first", role=Role.ADMIN)["key"])

    def _package_settings(self) -> dict[str, str]:
        return {
            "HARK_WORKFLOWS": os.pathsep.join(map(str, self._places)),
            "HARK_ARCHITECTURE": self.parameters["Architecture"],
            "HARK_DATABASE_CA": databases.authority_of(self._urls.maintenance) or "",
        }

    def _demo_target(self) -> str:
        plan = WorkflowCatalog([bundled("workflows"), *self._places], lambda _: None).demo()
        if plan is None or plan.target_secret != DEMO_TARGET_URL:
            raise BadInput(f"No workflow has a demo whose target is {DEMO_TARGET_URL}.")
        admin = self._settings.text(_DEMO_ADMIN_URL)
        target = self._settings.text(DEMO_TARGET_URL) or (
            None if admin else self._stored.get(DEMO_TARGET_URL)
        )
        if target is not None:
            databases.require_portable(DEMO_TARGET_URL, target)
            plan.keep_alive(databases.from_here(target))
            return target
        say("Seeding the demo's target")
        admin = admin or self._urls.maintenance
        seeded = plan.seed(databases.from_here(admin), secrets.token_hex(24))
        # With the options as they were given, since the others name a file of this machine.
        return "?".join(filter(None, (seeded.partition("?")[0], databases.options_of(admin))))

    def _find_secret(self, name: str) -> str:
        # One that the stack has is replaced only when named, so that a stray variable changes nothing.
        given = self._settings.text(name)
        value = given if given and name in self._options.secret else self._stored.get(name) or given
        if value is None:
            raise BadInput(f"Set {name} in your environment, to be stored as the stack's secret.")
        if len(value.encode()) > _LONGEST_SECRET or "{{" in value:
            raise BadInput(f"SSM cannot hold {name}: it has over 4 KB, or two opening braces together.")
        return value

    def _store(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if self._stored.get(name) != value:
                path = self._stack.parameter(name)
                self._stack.aws.call(
                    "ssm", "put_parameter", Name=path, Value=value, Type="SecureString", Overwrite=True
                )
                say(f"Stored {path}")
