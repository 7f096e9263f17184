"""The stack's SecureStrings, and the key that they are encrypted with."""

from collections.abc import Iterable, Mapping

from hark.aws.stack import Stack
from infra.toolchain import say

_AWS_MANAGED_KEY = "alias/aws/ssm"


class StoredSecrets:
    def __init__(self, stack: Stack, names: Iterable[str], key: str) -> None:
        """`key` is the KMS key that the functions can read, or empty for AWS's own."""
        self._stack, self._key = stack, key
        self.values = stack.read_secrets(list(dict.fromkeys(names)))

    def store(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if self.values.get(name) != value:
                self._put(name, value)

    def encrypt_with(self, key: str) -> None:
        """Store again each secret that is under another key."""
        if not (key or self._key):
            return
        self._key = key
        here = [{"Key": "Path", "Values": [self._stack.parameter("").rstrip("/")]}]
        names: list[str] = []
        position: dict[str, str] = {}
        while True:
            page = self._stack.aws.call(
                "ssm", "describe_parameters", wait=None, ParameterFilters=here, **position
            )
            names += [
                each["Name"].rpartition("/")[2]
                for each in page["Parameters"]
                if each["Type"] == "SecureString" and each.get("KeyId") != (key or _AWS_MANAGED_KEY)
            ]
            if not page.get("NextToken"):
                break
            position = {"NextToken": page["NextToken"]}
        for name, value in self._stack.read_secrets(names).items():
            self._put(name, value)

    def _put(self, name: str, value: str) -> None:
        path, key = self._stack.parameter(name), self._key or _AWS_MANAGED_KEY
        self._stack.aws.call(
            "ssm", "put_parameter", Name=path, Value=value, Type="SecureString", KeyId=key, Overwrite=True
        )
        self.values[name] = value
        say(f"Stored {path}")
