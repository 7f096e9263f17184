"""A recovery is an edit: what changed between a call that failed and one that worked, made in a new call.

Only that difference is carried over, so another task's operands stay behind.
"""

from typing import TYPE_CHECKING

from hark.domain.lazy import on_first_use

if TYPE_CHECKING:
    from hark.learning.edits.applying import apply
else:
    __getattr__ = on_first_use(__name__, "applying")

__all__ = ["apply"]
