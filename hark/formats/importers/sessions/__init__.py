"""The session files of coding clients. Each prompt is one run, under the ids that the hooks give it."""
