"""A database with one table, as a function and as an MCP server on standard input and output."""

import sqlite3


def sql(query: str) -> str:
    """Run one SQL query."""
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Peru')")
    return str(database.execute(query).fetchall())


if __name__ == "__main__":
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("warehouse", log_level="CRITICAL")

    @server.tool(name="sql")
    def served(query: str) -> str:
        """Run one SQL query."""
        try:
            return sql(query)
        except sqlite3.Error as error:
            raise ToolError(str(error)) from None

    server.run()
