import re

import pytest

from hark.redaction.personal import mask_personal, mask_personal_value
from tests.faults.growth import is_linear, repeated

PERSONAL = """\
No customer «ann.lee+shop@mail.example.co.uk».
WHERE email = '«o_brien@example.com»'
GET /customers?email=«ann%40example.com»&page=2
https://api.test/users/«ann@example.com»/orders
«jörg@bücher.example»: not found
call «+44 20 7946 0958» today
«+14155550132»
«(415) 555-0132» or later
«415-555-0132».
«020 7946 0958»
«06 12 34 56 78»
--phone «4155550132»
{"customerPhone": "«4155550132»"}
card «4111 1111 1111 1111» was declined
«4111111111111111»
«3782-822463-10005»
«DE89 3704 0044 0532 0130 00» is closed
to «GB82WEST12345698765432»
account number «12345678» not found
account_no='«0012-3456-78»'
/accounts/«88120034»/balance
account «ACC-2291045» is frozen
«078-05-1120»"""
ORDINARY = """\
2026-06-01T10:22:33+02:00 and 2026-06-01 10:22:33.123456
20260601102233 1767225600000 1767225600
version 10.15.7.1234, react@18.2.0, @types/node@latest, icon@2x.png
127.0.0.1:5432 and 192.168.100.1000
git@github.com:acme/shop.git ssh://git@github.com/acme/shop
postgres://app@db.example.com/shop
ssh deploy@web.example.com uptime
scp a deploy@web.example.com:/srv
order W1234567 and 4111111111111112
550e8400-e29b-41d4-a716-446655440000
commit 4111111111111111ab
@@ -120,7 +120,9 @@ +1234 lines
account 42, card 3, account 2026-06-01
100 200 3000 rows
/repo/hotel/1234567"""


@pytest.mark.parametrize("marked", PERSONAL.splitlines())
def test_the_number_or_address_goes_and_the_rest_stays(marked):
    before, _, after = re.split("[«»]", marked)
    masked = mask_personal(re.sub("[«»]", "", marked))
    assert re.fullmatch(f"{re.escape(before)}<(?:email|phone|card|account)>{re.escape(after)}", masked)
    assert mask_personal(masked) == masked


@pytest.mark.parametrize("text", ORDINARY.splitlines())
def test_dates_versions_ports_remotes_and_ids_stay(text):
    assert mask_personal(text) == text


def test_a_field_says_what_its_number_is():
    given = {"accountNumber": 12345678, "order_id": 12345678, "to": ["a@b.example"], "phone": True}
    masked = {"accountNumber": "<account>", "order_id": 12345678, "to": ["<email>"], "phone": True}
    assert mask_personal_value(given) == masked


def test_what_the_reader_wrote_stays():
    assert (
        mask_personal("from a@b.example to c@d.example", own="c@d.example") == "from <email> to c@d.example"
    )


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["a@", "a.", "1 ", "+1", "a@b.cc ", "card ", "DE89 ", "%40"])
def test_time_is_linear(unit):
    assert is_linear(mask_personal, repeated(unit, "12 @"), 4_000)


def test_an_iban_that_is_mostly_letters_is_masked():
    assert mask_personal("Pay MT21ABCD01100ABCDEFGHJKLMNPQRST today") == "Pay <account> today"
