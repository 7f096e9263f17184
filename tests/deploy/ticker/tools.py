import os
from urllib.request import urlopen

import tomlkit

from hark import Adapter


def connect(target):
    def tick(number: int) -> str:
        """Count one number."""
        urlopen(f"{target}/{os.getpid()}/{number}").close()
        return tomlkit.dumps({"counted": number, "at": target})

    return Adapter([tick])
