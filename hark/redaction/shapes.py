"""The secrets that are known by how they look, or by the command that they are given to."""

MASK = "[REDACTED]"

# "Password" in other languages.
PASSWORDS = (
    *("contraseña", "contrasena", "kennwort", "senha", "wachtwoord", "hasło", "lösenord", "şifre", "parola"),
    *("пароль", "密码", "密碼", "密钥", "パスワード", "비밀번호", "पासवर्ड"),
)
SECRET_WORDS = (
    r"pass(?:wor[dt]|wd|phrase|code)|secret(?:[_-]?(?:access[_-]?)?key(?:[_-]?base)?)?|token|credentials?"
    r"|(?:api|access|private|account|auth|signing|encryption|license|master|subscription)[_-]?key|key-data"
    rf"|mot[ _]de[ _]passe|{'|'.join(PASSWORDS)}"
)
# One of these occurs in any text, lowercased, that names a secret.
NAME_ANCHORS = ("pass", "secret", "token", "credential", "key", "pw", "auth", "cookie", "secure", *PASSWORDS)

_NOT_PLACEHOLDER = r"(?!\[REDACTED\]|\$[{(A-Z]|[{<])"
# In JSON text, the letter of an escaped line break is not part of the word that follows.
_WORD_BEGINS = r"(?:(?<![a-zA-Z0-9])|(?<=\\[nrt]))"
_HEADER = r"""\\?["']?\s{0,4}[:=]\s{0,4}+(?:\\?["'])?+"""
_HEADER_VALUE = rf"""{_NOT_PLACEHOLDER}(?:[^\n"'\\]|(?<==)\\?"[^"\s\\,]{{1,512}}\\?"){{4,}}+"""
_OPTION_VALUE = rf"""\\?["']?){_NOT_PLACEHOLDER}(?!-)[^\s"'\\]++"""

_SAME_COMMAND = r"[^\n;&|]{0,200}?"
# By program, what comes before the password on its command line.
_PASSWORD_OPTIONS = {
    **dict.fromkeys(("sqlcmd", "bcp", "isql", "zip", "unzip", "mosquitto_", "ipmitool"), "-P ?"),
    **dict.fromkeys(("mongo", "cqlsh", "cypher-shell"), r"-p (?!\d{2,5}\b)"),
    **dict.fromkeys(("7z", "unrar", "mariadb"), "-p"),
    "ldap": "-w ",
    "openssl": "-k ",
    "ssh-keygen": "-[NP] ",
    "smbclient": r"-U [^\s%]{1,64}%",
    "htpasswd": r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,64} ",
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,64} ",
    "sqlplus": r"\w{1,64}/",
}
# How vendors begin their tokens.
_PREFIXES = (
    *("ntn_", "secret_", "ATATT", "ATCTT", "ATBB", "sb_secret_", "sbp_", "tskey-", "lin_api_", "lin_oauth_"),
    *(
        "dckr_pat_",
        "glrt-",
        "gldt-",
        "glptt-",
        "glcbt-",
        "glsa_",
        "glc_",
        "sntrys_",
        "sntryu_",
        "dp.st.",
        "dp.pt.",
    ),
    *(
        "shpss_",
        "shpca_",
        "shppa_",
        "sq0atp-",
        "sq0csp-",
        "PMAK-",
        "NRAK-",
        "figd_",
        "pscale_",
        "pul-",
        "nfp_",
    ),
    *(
        "rubygems_",
        "r8_",
        "nvapi-",
        "tvly-",
        "lsv2_",
        "pcsk_",
        "xkeysib-",
        "doo_v1_",
        "dor_v1_",
        "fo1_",
        "fm2_",
    ),
    *(
        "hvb.",
        "ops_",
        "sk_",
        "sk.",
        "napi_",
        "npg_",
        "AVNS_",
        "rnd_",
        "re_",
        "phx_",
        "pat-na1-",
        "pat-eu1-",
        "dapi",
    ),
    *(
        "CCIPAT_",
        "bkua_",
        "sqp_",
        "squ_",
        "cmVmdGtu",
        "AKCp",
        "HRKU-",
        "csk-",
        "vcp_",
        "EAAA",
        "atlasv1.",
        "key-",
    ),
)

# (words of which one must occur in the lowercased text, pattern). Group 1 is kept; the rest is masked.
SHAPES = (
    (
        ("private key",),
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s:,]|\\[nr]|-(?!----))*+"
        r"(?:-----END [A-Z ]{0,50}-----)?",
    ),
    # Up to the last @ of the authority, since people leave one unescaped in a password or a user's name.
    (
        ("://",),
        rf"""(://(?:[^\s/:@"']{{0,256}}+:|[^\s/:"']{{0,256}}+:(?=[^\s/@]{{1,256}}+@))){_NOT_PLACEHOLDER}"""
        r"""(?!\d{1,5}[/?#])[^\s"'\\]{1,256}(?=@[\w\[])""",
    ),
    (("://",), r"(://)[\w.~%-]{20,512}+(?=@[\w\[])"),
    (("@tcp(",), rf"(\w:){_NOT_PLACEHOLDER}[^\s:\"']{{1,128}}(?=@tcp\()"),
    (
        ("authorization",),
        rf"(?i)(authorization{_HEADER}(?:(?:bearer|basic|token|digest|api-?key|bot) {{1,4}}+"
        rf"|(?=[a-z_-]{{0,64}}+[\d=+/]|[a-z_-]{{20}}))){_HEADER_VALUE}",
    ),
    (("cookie",), rf"(?i)(cookie{_HEADER}(?=[\w.-]{{1,128}}+=)){_HEADER_VALUE}"),
    (("bearer",), r"(?i)(\bbearer\s{1,4})(?=[a-z]{0,64}[\d._~+/=-][\w.~+/=-]|[a-z]{20})[\w.~+/=-]{8,}"),
    (
        ("akia", "asia", "aiza", "ya29.", "eyj", "sg.", "xox", "xapp-", "gocspx-"),
        rf"(){_WORD_BEGINS}(?:(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[\w-]{{30,}}|ya29\.[\w.-]{{20,}}"
        r"|(?:xox[a-z]|xapp|GOCSPX)-[\w-]{10,}|(?<![_-])eyJ[\w-]{8,4096}+\.[\w-]{8,}+\.[\w-]*"
        r"|SG\.[\w-]{16,64}+\.[\w-]{16,})",
    ),
    (
        ("hark_", "sk-", "k_live", "k_test", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat", "glpat-"),
        rf"(){_WORD_BEGINS}(?:hark_[a-zA-Z0-9]{{32,}}|sk-(?=[\w-]{{0,64}}?(?:\d|[a-zA-Z]{{16}}))[\w-]{{20,}}"
        r"|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,})",
    ),
    (
        (
            "hf_",
            "npm_",
            "whsec_",
            "gsk_",
            "xai-",
            "pplx-",
            "shpat_",
            "dop_v1_",
            "pypi-a",
            "hvs.",
            "age-secret",
        ),
        rf"(){_WORD_BEGINS}(?:(?:(?:hf|npm|whsec|gsk|shpat|dop_v1)_|xai-|pplx-"
        rf"|AGE-SECRET-KEY-)[a-zA-Z0-9]{{24,}}"
        r"|(?:pypi-A|hvs\.)[\w-]{24,})",
    ),
    (("hooks.slack", "/webhooks/"), r"(hooks\.slack\.com/services/|/api/webhooks/\d{1,24}/)[\w/-]{20,}"),
    (("sig=", "signature=", "key="), r"(?i)([?&](?:x-amz-|x-goog-)?(?:sig|signature|key)=)[\w%+/=.-]{12,}"),
    (("curl",), rf"""(curl\b[^\n]{{0,300}}? (?:-u|--user)[ =]?\\?["']?[^\s:"']{{1,128}}:{_OPTION_VALUE}"""),
    (
        ("mysql", "sshpass"),
        rf"((?:mysql\w{{0,8}} [^\n]{{0,200}}?(?<= )-p(?!ort\b)|sshpass -p ?){_OPTION_VALUE}",
    ),
    (
        ("login ", "redis-cli"),
        rf"((?: login [^\n;&|]{{0,200}}?-p|redis-cli [^\n;&|]{{0,200}}?-a) {_OPTION_VALUE}",
    ),
    (("machine ",), rf"(machine \S{{1,128}}\s{{1,8}}login \S{{1,128}}\s{{1,8}}password {_OPTION_VALUE}"),
    (("identified by",), r"""(?i)(identified by\s{1,4}')(?!\[REDACTED\])[^'\n]{1,256}"""),
    (
        tuple(prefix.lower() for prefix in _PREFIXES),
        rf"(){_WORD_BEGINS}(?:{'|'.join(_PREFIXES).replace('.', '[.]')})"
        r"(?=[\w-]{0,64}?(?:[a-zA-Z]\d+[a-zA-Z]\w{0,20}?\d|[a-zA-Z\d]{24}))[\w=+-]{20,}+(?:\.[\w-]{16,}+)*",
    ),
    ((":aa",), r"(\d{6}:)AA[\w-]{30,}"),
    (
        ("private-lines",),
        r"(Private-Lines: \d{1,3}(?:\s|\\[nr]){1,4})(?!Private-)(?:[\w+/=]{4,}+(?:\r?\n|\\n)?(?!-MAC))+",
    ),
    (
        ("webhook.office", "hooks.zapier"),
        r"(webhook\.office\.com/webhookb2/|hooks\.zapier\.com/hooks/catch/)[\w@/-]{12,}",
    ),
    *(
        ((program,), rf"((?<![\w-]){program}\w{{0,8}} (?:{_SAME_COMMAND}(?<= ))?{option}{_OPTION_VALUE}")
        for program, option in _PASSWORD_OPTIONS.items()
    ),
    (("pass",), rf"(?i)( -(?:(?:src|dest)?(?:store|key)pass |pass(?:in|out|word)? pass:){_OPTION_VALUE}"),
    (
        ("secret", "securestring"),
        r"(?i)((?:secrets? (?:set|put|create|add)|(?:create|put|update)[ -]secret"
        rf"|securestring)\b{_SAME_COMMAND}"
        rf"(?<= )(?:-b |--(?:body|value|secret-string)[ =]|--from-literal=[\w.-]{{1,64}}=){_OPTION_VALUE}",
    ),
    (
        ("password ",),
        r"(?i)(password (?:for|of) (?:\S{1,64} ){1,4}is:? )(?=[a-z]{0,19}[\d!@#%^*+]"
        r"|[a-z]{20})[\w!@#%^*+/=-]{6,}",
    ),
    (("securestring",), rf"(?i)(ConvertTo-SecureString (?:-String )?{_OPTION_VALUE}"),
    (
        ("-stdin", "--with-token", "secret", "chpasswd", "sudo -s"),
        rf"""((?:echo|printf) (?:-n )?{_OPTION_VALUE}(?=\\?["']? ?\| ?[^\n;&|]{{0,120}}?"""
        r"(?:--password-stdin|--with-token|secrets? (?:set|put|create)|chpasswd|sudo -S))",
    ),
    # A variable of Kubernetes or ECS, which names its secret one field away.
    (
        ("value",),
        rf"""(?i)((?:{SECRET_WORDS})\\?["']?,?(?:\s|\\n){{1,40}}"""
        rf"""\\?["']?value\\?["']?: {{0,4}}{_OPTION_VALUE}""",
    ),
)
