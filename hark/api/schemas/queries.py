"""The query parameters of listings."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from hark.domain import limits

Cursor = Annotated[str | None, Query(max_length=200, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Exactly = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Matched exactly.")]
