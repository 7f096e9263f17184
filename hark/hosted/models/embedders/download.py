"""Pinned files from the Hugging Face Hub, kept in the user's cache folder."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from hark.domain.errors import Unavailable

_PROBE_SECONDS = 5


@dataclass(frozen=True)
class HubFile:
    repository: str
    commit: str
    name: str
    sha256: str

    def cached(self, folder: Path) -> Path | None:
        """The file, unless it is absent or damaged. Never touches the network."""
        try:
            with (folder / self.name).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None
        return folder / self.name if digest == self.sha256 else None

    def download(self, folder: Path) -> None:
        """The hub client locks the file and renames it into place, so two processes may do this at once."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import huggingface_hub as hub
        from huggingface_hub.utils.tqdm import disable_progress_bars

        endpoint = os.environ.get("HF_ENDPOINT") or None
        try:
            # One quick request first: offline, the download itself would retry for half a minute.
            url = hub.hf_hub_url(self.repository, self.name, revision=self.commit, endpoint=endpoint)
            hub.get_hf_file_metadata(url, timeout=_PROBE_SECONDS, token=False)
            disable_progress_bars()
            hub.hf_hub_download(
                self.repository,
                self.name,
                revision=self.commit,
                local_dir=folder,
                endpoint=endpoint,
                token=False,
                force_download=(folder / self.name).exists() and self.cached(folder) is None,
            )
        except Exception as error:
            cause = str(error).partition("\n")[0][:200]
            raise Unavailable(
                f"Could not download the embedding model {self.repository} into {folder} "
                f"({type(error).__name__}: {cause}). It is needed once: "
                "check the network, or set HF_ENDPOINT to a mirror. Runs and lessons work without it."
            ) from error
        if self.cached(folder) is None:
            raise Unavailable(
                f"The downloaded {self.name} of {self.repository} does not have the expected SHA-256, so it "
                "was not used. Check any proxy or HF_ENDPOINT mirror, and try again."
            )
