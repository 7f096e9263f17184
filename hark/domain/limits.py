"""The bounds of the interface."""

BODY_BYTES = 1_000_000
TRACE_BYTES = 4_000_000
# The most that Lambda sends, as it encodes it, and the part of that which a page's items may take.
REPLY_BYTES = 6_000_000
PAGE_BYTES = 4_000_000
JSON_DEPTH = 64
TASK_CHARACTERS = 20_000
NAME_CHARACTERS = 200
ALIASES = 8
STEPS_PER_RUN = 10_000
STEPS_PER_PAGE = 1_000

# Longer text is kept as head, tail and digest.
OUTPUT_CHARACTERS = 16_000
ARGUMENT_CHARACTERS = 16_000
SUMMARY_CHARACTERS = 8_000

FACTS_PER_RUN = 60

BRIEF_CHARACTERS = 4_000
# Of a brief, what notes may take.
NOTES_CHARACTERS = 1_600
DIMENSIONS = 256
