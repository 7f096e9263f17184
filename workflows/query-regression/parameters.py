"""The tools' parameters, which are the same on both engines."""

from typing import Annotated

from pydantic import Field

StatementId = Annotated[
    str, Field(description="A statement_id from list_statements.", pattern=r"^-?[0-9a-f]{1,20}$")
]
TableName = Annotated[
    str,
    Field(description="A table, as the other tools write it: public.orders.", min_length=1, max_length=300),
]
StatementFilter = Annotated[
    str, Field(description="List only the statement with this id.", pattern=r"^-?[0-9a-f]{0,20}$")
]
TableFilter = Annotated[str, Field(description="List only this table's statements.", max_length=300)]
SchemaName = Annotated[
    str,
    Field(description="Where to look first for tables that the statement does not qualify.", max_length=63),
]
