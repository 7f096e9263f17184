"""The rules by which a run makes a claim. docs/lessons.md describes each."""

from enum import StrEnum


class Rule(StrEnum):
    # Dead ends.
    NAMED_PART = "named_part"  # the part of the call that the error names
    SAME_CALL = "same_call"
    DROPPED_NAME = "dropped_name"  # a name that the statement which worked had to drop
    SHARED_PART = "shared_part"  # a part that different failing calls have in common
    CURED_ALIKE = "cured_alike"  # calls like those that one edit cured
    REPAIRED_ALIKE = "repaired_alike"  # calls like those that one repair cured
    FAILED_ALIKE = "failed_alike"  # calls like those that lacked the same thing
    # Recoveries.
    EDIT = "edit"
    REPAIR = "repair"
    # An edit or a repair that cured failures about different subjects.
    ACROSS_SUBJECTS = "across_subjects"


# No error names what these claim, so they take more evidence.
GUESSES = (Rule.SHARED_PART, Rule.DROPPED_NAME)
