"""Searches GitHub and the web. The query is cleaned and the results are ranked here, with no model."""
