"""A project for `hark workflow eval ci-triage`. Its bug is deliberate, and only `make test` can import it."""


def total(prices: list[int], discount_percent: int = 0) -> int:
    return sum(prices) * discount_percent // 100 if discount_percent else sum(prices)
