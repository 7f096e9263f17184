"""HTTP for `hark serve`, on uvicorn. `hark.local.server` is the way in."""
