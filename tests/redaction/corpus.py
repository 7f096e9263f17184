"""Made-up secrets in the forms that agents meet, and harmless text that looks like them. Model-labelled."""

_FILL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

# Known wherever they stand. They are put together here, so that no scanner takes this file for a leak.
TOKENS = [
    *(
        prefix + _FILL
        for prefix in ("hark_", "sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "rk_test_", "whsec_")
    ),
    *(
        prefix + _FILL
        for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "hf_", "npm_", "pypi-AgE", "AIza")
    ),
    *(
        prefix + _FILL
        for prefix in ("ya29.", "xoxb-12-", "xapp-1-", "gsk_", "xai-", "hvs.", "GOCSPX-", "dop_v1_")
    ),
    "AKIA" + "IOSFODNN7EXAMPLE",
    f"eyJ{_FILL}.eyJ{_FILL}.{_FILL}",
    f"SG.{_FILL[:22]}.{_FILL}",
]

# The secret is between « and ».
_NAMED = r"""
postgres://bob:«hunter2»@db/x
postgres://bob:«hun/ter#2»@db/x
postgres://bob:«p@ss:word»@db:5432/x
postgres://bob@corp.example:«hunter2»@db/x
redis://:«hunter2»@db
https://«a1B2c3D4e5F6g7H8i9J0k1L2»@git.example/repo
bob:«hunter2»@tcp(127.0.0.1:3306)/db
host=db user=bob password=«hunter2» dbname=x
Server=x;User Id=sa;Password=«hunter2»;Database=y
Driver=x;Uid=sa;Pwd=«hunter2»;Encrypt=yes
AccountName=x;AccountKey=«a1B2c3D4e5F6+g7H8/i9J0k1L2==»;EndpointSuffix=core.example
jdbc:mysql://db/x?user=bob&password=«hunter2»&ssl=true
https://api.example/v1?api_key=«hunter2»&page=2
https://api.example/v1?key=«a1B2c3D4e5F6g7H8»
https://bucket.example/a?X-Amz-Signature=«a1b2c3d4e5f6a7b8»&x=1
https://hooks.slack.com/services/«T0000000/B0000000/a1B2c3D4e5F6»
https://discord.com/api/webhooks/123456789012345678/«a1B2c3D4e5F6g7H8i9J0k1L2»
PGPASSWORD=«swordfish» psql -h db
POSTGRES_PASSWORD=«supersecret»
PASSWORD=«abc&def;123,x»
PASSWORD=«(abc123)x»
PASSWORD=«abc(123»
PASSWORD=«$ecret!»
DB_PASS=«swordfish»
MYSQL_PWD=«swordfish» mysql
export GITHUB_TOKEN="«correct horse»" && make
STRIPE_KEY=«abc123def456ghi789»
aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»
aws configure set aws_secret_access_key «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»
password   =  «swordfish»
password: «swordfish»
password: "«correct horse battery»"
client_secret: '«swordfish»'
api_key: «abcdefGHIJKLmnopqrst»
x-api-key: «abcdefghijklmnopqrstuvwx»
client-key-data: «LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk=»
<password>«swordfish»</password>
:password => "«swordfish»"
password := "«swordfish»"
password: str = "«swordfish»"
connect(user="bob", password="«sword\"fish»", port=1)
os.environ["API_KEY"] = "«swordfish»"
{'password': '«swordfish»', 'user': 'bob'}
{"user": "bob", "password": "«swordfish»"}
{"pass": "«swordfish»"}
{"auths": {"x": {"auth": "«Ym9iOmh1bnRlcjI0NTY=»"}}}
[{"name": "DB_PASSWORD", "value": "«swordfish»"}]
curl -d "{\"password\": \"«swordfish»\"}" https://x.example
//registry.example/:_authToken=«abcd-1234»
curl -H "Authorization: Bearer «abcdefgh»" https://x.example
curl -H 'Authorization: Basic «Ym9iOmh1bnRlcjI=»' https://x.example
Authorization: «a1b2c3d4e5»
Authorization: Digest «username="bob", response="abcdef123456"»
Cookie: «session="abcdefghijkl"; theme=dark»
Set-Cookie: «sid=abcdefghijkl; HttpOnly»
curl -s -u bob:«swordfish» https://x.example
mysql -u root -p«swordfish» shop
sshpass -p «swordfish» ssh db
docker login -u bob -p «swordfish» registry.example
redis-cli -h db -a «swordfish» ping
deploy --api-key «swordfish» --fast
deploy --password=«swordfish» --fast
machine x.example login bob password «swordfish»
ALTER ROLE bob PASSWORD '«$ecret!»'
CREATE USER bob IDENTIFIED BY '«swordfish»';
The password is «hunter2» for now
my password is "«swordfish»"
Log in with token «abc123xyz» and retry
"""
NAMED = [
    *_NAMED.strip().split("\n"),
    "- name: DB_PASSWORD\n  value: «swordfish»",
    "«-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\nabc+/==\n-----END RSA PRIVATE KEY-----»\nDone",
    "«-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXkt»",
]

HARMLESS = r"""
token = get_token()
password = request.form["password"]
self.api_key = api_key
client = Client(api_key=api_key, token=token)
client = Client(api_key=settings.openai, timeout=3)
API_KEY = os.environ["API_KEY"]
const token = await fetchToken();
const apiKey = process.env.API_KEY;
credentials = {
if token == "x":
def login(user, password=None):
def login(user: str, password: str) -> Token:
password: string;
password: Optional[str]
cookie = response.headers.get("x")
headers = {"Authorization": f"Bearer {token}"}
max_token=100 next_token=abc123def pad_token="<pad>"
export API_KEY=$API_KEY
TOKEN=$(cat token.txt)
token: ${{ secrets.GITHUB_TOKEN }}
curl -H "Authorization: Bearer $TOKEN" https://x.example
psql postgres://bob:${PASSWORD}@db/x
docker login --password-stdin registry.example
gh auth login --with-token < file
usage: deploy [--token TOKEN] --password PASSWORD
mysql -h db -port 3306
PWD=/home/bob/src
UPDATE users SET password = $1 WHERE id = 2
SELECT * FROM t WHERE token = t2.token
SELECT * FROM t WHERE token = %s AND secret = ?
SyntaxError: Unexpected token '<'
SyntaxError: Unexpected token 'export1'
bash: syntax error near unexpected token `('
KeyError: 'password'
TypeError: login() missing 1 required positional argument: 'password'
FATAL: password authentication failed for user "bob"
ERROR: column "password" does not exist
ERROR: authorization: permission denied for table salaries
error: the --token flag is required
invalid token: expired
password: required
missing credentials: ~/.aws/credentials
could not read credentials file1.json
Error from server (NotFound): secret "db-password" not found
secret db-pass1 not found
token 123456 exceeded the limit
cat: /etc/passwd: Permission denied
passwd: permission denied
--- PASS: TestLogin2 (0.00s)
12 passed, pass=12 fail=0
https://example.com:8080/a@b
https://registry.example:443?x=a@b
git clone ssh://git@git.example:org/repo@v1
pip install task-runner-for-everything-1234567890
commit 7f13257c537d7c1a88f778ab5526865bc59d949e
CACHE_KEY=linux64-7f13257c537d7c1a
{"q": "password=", "b": 1}
{"pass": 12, "fail": 0, "nextPageToken": "a1B2c3D4e5", "token": "", "password": "${PASSWORD}"}
""".strip().split("\n")
