"""Who may do what: workspaces, API keys, rate limits and the audit trail."""
