"""One module for each group of routes. `hark.api.app` loads a group when it is first asked for."""
