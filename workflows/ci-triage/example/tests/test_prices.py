import unittest

from shop import total


class Prices(unittest.TestCase):
    def test_prices_add_up(self):
        self.assertEqual(total([100, 250]), 350)

    def test_discount_comes_off_the_total(self):
        self.assertEqual(total([100, 100], discount_percent=10), 180)
