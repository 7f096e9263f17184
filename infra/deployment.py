"""The steps of one deployment. Each can be repeated, so after a failure it is enough to run it again."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from handler import setup
from hark.aws.stack import DATABASE_URL, DEMO_TARGET_URL, MAINTENANCE_URL, Stack
from hark.domain.access import Role
from hark.domain.errors import BadInput, HarkError, SetupError
from hark.domain.values import digest
from hark.settings import Settings
from infra import choices, databases, network, sam
from infra.package import find_workflows
from infra.stored import StoredSecrets
from infra.toolchain import say
from infra.verify import WORKSPACE, verify

P = ParamSpec("P")
T = TypeVar("T")

_DEMO_ADMIN_URL = "HARK_DEMO_ADMIN_URL"
_LONGEST_SECRET = 4096


class Deployment:
    def __init__(self, stack: Stack, options: choices.Options, settings: Settings) -> None:
        """Reads and checks everything that it can, and changes nothing."""
        self._stack, self._options, self._settings = stack, options, settings
        self._places = [place.resolve() for place in (*settings.workflow_folders[1:], *options.workflows)]
        workflows = list(find_workflows(self._places))
        _, partition, _, _, account, _ = stack.aws.call("sts", "get_caller_identity")["Arn"].split(":", 5)
        arn = f"arn:{partition}:{{}}:{stack.aws.region}:{account}"
        self._role = f"hark_runtime_{digest(arn, stack.name)[:8]}"
        self._before = choices.last_parameters(stack)
        self.parameters = choices.choose(stack, arn, options, workflows)
        sam.require_free_bucket_stack(stack)
        names = choices.secrets_in(self.parameters)
        names += [] if self.parameters["Providers"] == "bedrock" else [choices.GEMINI_KEY]
        key = (self._before or self.parameters).get("KmsKeyArn", "")
        self._stored = StoredSecrets(stack, [DATABASE_URL, MAINTENANCE_URL, DEMO_TARGET_URL, *names], key)
        self._secrets = {name: self._find_secret(name) for name in names}
        self._urls = databases.find_urls(settings, self._stored.values)
        self._owner = self._urls.maintenance
        self._authorities = databases.private_authorities(self._urls)
        self.parameters["RuntimeIamArn"] = databases.iam_arn(self._urls.runtime, arn)
        self.parameters["OwnerIamArn"] = databases.iam_arn(self._owner, arn)
        self._in_vpc = bool(self.parameters["SubnetIds"])
        self.warnings: list[str] = []
        self._deployed = False
        if not self._in_vpc:
            for url in filter(None, (self._owner, self._urls.runtime)):
                setup.sign_in(url)
        say(f"Deploying {stack.name} to account {account} in {stack.aws.region}")
        if self._in_vpc:
            needs = network.routes_to(network.services_needed(self.parameters), stack.aws.region)
            say(f"The subnets need a route to the database, and {needs}.")

    def stack_goes_first(self) -> bool:
        """Whether the stack is deployed before the database is prepared.

        In a VPC only the function can prepare it. In an upgrade, new code answers 503 until it has its
        schema, while old code on an open connection would go on writing to a schema that it does not know.
        """
        if self._in_vpc or not self._before:
            return self._in_vpc
        rights = ("RuntimeIamArn", "OwnerIamArn")
        signs_in_anew = any(self._before.get(name, "") != self.parameters[name] for name in rights)
        return signs_in_anew or setup.needs_migration(self._owner)

    def require_plain_sam_to_suffice(self) -> None:
        if self._in_vpc:
            raise BadInput("In a VPC the deployed function prepares the database. Leave out --prepare-only.")
        if self._before and self._before.get("KmsKeyArn", "") != self.parameters["KmsKeyArn"]:
            raise BadInput("The secrets must change keys along with the stack. Leave out --prepare-only.")

    def build(self, folder: Path) -> Path:
        return sam.build(folder, self._package_settings())

    def plain_commands(self) -> str:
        return sam.plain_commands(self._stack, self._package_settings(), self.parameters)

    def deploy(self, built: Path) -> None:
        self._stored.store(self._secrets)
        # The functions can always read AWS's own key, and yours only while the stack names it.
        key = self.parameters["KmsKeyArn"]
        if not key:
            self._stored.encrypt_with(key)
        sam.deploy(self._stack, built, self.parameters)
        self._stored.encrypt_with(key)
        self._deployed = True

    def prepare_store(self, rotate_password: bool) -> None:
        runtime = self._urls.runtime
        owner_role = self._sign_in(self._owner)
        if rotate_password and runtime and databases.user_of(runtime).partition(".")[0] != self._role:
            raise BadInput(f"You made the runtime role, so change its password and set {DATABASE_URL}.")
        if runtime is None or rotate_password:
            say(f"Setting up the database role {self._role}")
            password = secrets.token_hex(24)
            user = self._do(setup.make_runtime_role, self._owner, self._role, password)
            runtime = databases.as_user(self._owner, user, password)
            # At once, since the password that the stack had no longer works.
            if rotate_password:
                self._store_urls(runtime)
        role = self._sign_in(runtime)
        self._store_urls(runtime)
        if role == owner_role:
            self.warnings.append("The function runs as the schema's owner, so it could rewrite evidence.")
        applied = self._do(setup.migrate_store, self._owner, runtime, None if role == owner_role else role)
        say(f"Applied {applied} migrations" if applied else "The schema is up to date")

    def require_routes(self) -> None:
        if self._in_vpc and (
            cut_off := self._do(setup.find_unreachable, network.services_needed(self.parameters))
        ):
            raise SetupError(
                f"The functions cannot reach {', '.join(cut_off)}. Their subnets need "
                f"{network.routes_to(cut_off, self._stack.aws.region)}, and their security groups must let "
                "them out on port 443. Add that, and run this again."
            )

    def calibrate(self) -> None:
        embedder = choices.embedder_of(self.parameters)
        keys = {name: value for name, value in self._secrets.items() if name == choices.GEMINI_KEY}
        try:
            threshold, warning = self._do(setup.calibrate, self._owner, embedder, keys)
        except HarkError as error:
            raise HarkError(
                f"{error.message} Fix that, choose other --providers, or go on with --no-calibrate."
            ) from None
        self.warnings += filter(None, [warning])
        if threshold is not None:
            say(f"Calibrated {embedder}. Its threshold is {threshold:.2f}")

    def seed_demo(self) -> None:
        """Unless demos were asked for, a database that cannot hold their target turns them off."""
        if self.parameters["Demos"] == "off":
            return
        try:
            self._stored.store({DEMO_TARGET_URL: self._demo_target()})
        except HarkError as error:
            fix = f"Set {_DEMO_ADMIN_URL} to such a role, and give --demos."
            if self._options.demos or self._deployed or DEMO_TARGET_URL in self._stored.values:
                raise HarkError(f"{error.message} {fix} Or give --no-demos.") from None
            self.parameters["Demos"] = "off"
            self.warnings.append(f"Public demos are off. {error.message} {fix}")

    def check(self) -> str:
        """Use the stack as an agent would, and give the URL for its users."""
        url = self._stack.output("Url").rstrip("/")
        say(f"Checking {url}")
        made = self._do(setup.create_key, self._owner, WORKSPACE, "make deploy", Role.WRITE, False)
        assert made is not None
        try:
            self.warnings += verify(url, made[1])
        finally:
            self._do(setup.revoke_key, self._owner, WORKSPACE, made[0])
        self._prepare_showcase()
        domain = self.parameters["DomainName"]
        if domain and not self.parameters["HostedZoneId"]:
            say(f"In your DNS, point {domain} at {self._stack.output('DomainTarget')}")
        return f"https://{domain}" if domain else url

    def admin_key(self, workspace: str, *, another: bool) -> str | None:
        """None if the workspace has a key already, unless `another` is wanted."""
        name = "admin" if another else "first"
        made = self._do(setup.create_key, self._owner, workspace, name, Role.ADMIN, not another)
        return made[1] if made else None

    def _do(self, step: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        """Wherever the database can be reached from."""
        if not self._in_vpc:
            return step(*arguments, **named)
        event = {"setup": step.__name__, "arguments": arguments, "named": named}
        return cast(
            "T", self._stack.invoke("UpkeepFunctionName", event, f"The step {step.__name__}")["result"]
        )

    def _sign_in(self, url: str) -> str:
        try:
            return self._do(setup.sign_in, url)
        except HarkError as error:
            hint = " Does the database's security group admit the functions' groups?" if self._in_vpc else ""
            raise SetupError(error.message + hint) from None

    def _store_urls(self, runtime: str) -> None:
        urls = {DATABASE_URL: runtime, MAINTENANCE_URL: self._owner}
        stated = {name: databases.for_lambda(url, self._authorities) for name, url in urls.items()}
        self._stored.store(stated | self._secrets)

    def _prepare_showcase(self) -> None:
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

    def _package_settings(self) -> dict[str, str]:
        return {
            "HARK_WORKFLOWS": os.pathsep.join(map(str, self._places)),
            "HARK_ARCHITECTURE": self.parameters["Architecture"],
            "HARK_DATABASE_CA": os.pathsep.join(self._authorities),
        }

    def _demo_target(self) -> str:
        places = list(map(str, self._places))
        admin = self._settings.text(_DEMO_ADMIN_URL)
        target = self._settings.text(DEMO_TARGET_URL) or (
            None if admin else self._stored.values.get(DEMO_TARGET_URL)
        )
        if target is not None:
            databases.require_portable(DEMO_TARGET_URL, target)
            self._do(setup.try_demo, target, places)
        else:
            say("Seeding the demo's target")
            admin = admin or self._owner
            seeded = self._do(setup.seed_demo, admin, secrets.token_hex(24), places)
            target = "?".join(filter(None, (seeded, databases.options_of(admin))))
        return databases.for_lambda(target, self._authorities)

    def _find_secret(self, name: str) -> str:
        # One that the stack has is replaced only when named, so that a stray variable changes nothing.
        given = self._settings.text(name)
        value = given if given and name in self._options.secret else self._stored.values.get(name) or given
        if value is None:
            raise BadInput(f"Set {name} in your environment, to be stored as the stack's secret.")
        if len(value.encode()) > _LONGEST_SECRET or "{{" in value:
            raise BadInput(f"SSM cannot hold {name}: it has over 4 KB, or two opening braces together.")
        return value
