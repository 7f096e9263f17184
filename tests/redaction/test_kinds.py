"""Whole kinds of secret, each with a random value and, where its place gives it away, a weak one."""

import json
import random
import string

import pytest

from hark.redaction import redact, redact_value

BY_PLACE = """\
SMTP_PASSWORD_STAGING=«»
export GITHUB_TOKEN_2=«»
STRIPE_API_KEYS=«»
WEBHOOK_SECRET_OLD: «»
ADMIN_PW=«»
passwordConfirmation: "«»"
Passwort: «»
пароль=«»
密码\uff1a«»
gh secret set NPM -b «»
az keyvault secret set --name db --value «»
aws secretsmanager create-secret --name db --secret-string '«»'
kubectl create secret generic db --from-literal=url=«»
echo «» | docker login -u ann --password-stdin
sqlcmd -U app -P «» -Q 'select 1'
mongosh -u app -p «»
ldapsearch -D cn=app -w «»
unzip -P «» a.zip
htpasswd -bc users ann «»
keytool -genkey -keypass «»
openssl rsa -in k -passin pass:«»
ConvertTo-SecureString "«»" -AsPlainText
id,login,passwd\\n1,ann,x\\n2,bob,«»
+----+---------+\\n| id | api_key |\\n+----+---------+\\n| 1  | «» |
insert into t (password, age) values ('a', 1), (crypt('«»'), 2)
{"element": "Password field", "text": "«»"}
{"columns": ["id", "password"], "rows": [[1, "«»"]]}
{"password2": "«»"}"""
BY_LOOKS = """\
The token for the staging bot is «».
vault kv put secret/app db=«»
kind: Secret\\ndata:\\n  url: «»
{"token_staging": "«»"}
lin_api_«»
dckr_pat_«»
sntrys_«»
7000000001:AA«»
Private-Lines: 2\\nAAAA\\n«»\\nPrivate-MAC: 00"""
ORDINARY = """\
PASSWORD_MIN_LENGTH=12 TOKEN_URL=https://a.test/t SECRET_FILE=/run/db MAX_TOKENS=4096
token_count = count(tokens); tokenKind = "word"; password_label = "Password"
go test -run TestRefreshTokenIsRejectedAfterLogoutV2 ./auth
the token commit is 7f13257c537d7c1a88f778ab5526865bc59d949e
{"input_tokens": 12000, "id": "msg_01XFDUDYJgAACzvnptvVoYEL"}
 Column | Type\\n--------+------\\n password | text\\n name | text
def login(\\n    name, password\\n    other, thing
mongod -p 27017; gh secret list; zip -r a.zip keys
re_compile_pattern_for_everything = sk_buff_allocation_helper"""


def cases(text):
    return [line.replace("\\n", "\n") for line in text.splitlines()]


@pytest.mark.parametrize("form", cases(BY_PLACE))
def test_any_value_in_a_secrets_place_is_masked(form):
    assert "hunter2x" not in redact(form.replace("«»", "hunter2x"))


@pytest.mark.parametrize("form", cases(BY_PLACE) + cases(BY_LOOKS))
def test_a_random_value_is_masked_as_text_and_as_an_argument(form):
    chance = random.Random(form)
    for _ in range(5):
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=32))
        text = form.replace("«»", secret)
        assert secret not in redact(text) + json.dumps(redact_value({"command": text}))


@pytest.mark.parametrize("text", cases(ORDINARY))
def test_what_only_speaks_of_secrets_stays(text):
    assert redact(text) == text
