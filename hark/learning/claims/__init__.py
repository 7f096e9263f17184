"""The claims that one failure, and what its run did about it, give rise to."""
