"""Each kind of secret that has no shape of its own, beside the things that look like it and must stay."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolmatrix.config.redaction import MARK, Redactor, names_a_secret

# In these, § stands for the secret.
PASSWORDS = ["Vx9madeUp", "hunter2", "m4de-up_p@ss!"]
COMMANDS = [
    "mysql -u root -p§",
    "mysql -uroot -p§ shop",
    "/usr/bin/mysqldump -h db -P 3306 -p§ shop",
    "mysql -e 'select 1; select 2' -p§",
    "docker exec -it db mariadb -p§",
    "mysql --password=§",
    "mysqladmin -u root password §",
    "sshpass -p § ssh -p 22 ann@h.test",
    "sshpass -p§ scp -P 2222 a b",
    "redis-cli -h db -p 6379 -a § ping",
    "redis-cli --pass §",
    "redis-server --requirepass §",
    "docker login -u ann -p § registry.test",
    "helm registry login h.test -p §",
    "az login --service-principal -u app -p §",
    "mongosh --host db -u ann -p §",
    "sqlcmd -S db -U sa -P §",
    "ldapsearch -x -D cn=ann -w §",
    "mosquitto_pub -p 1883 -u ann -P § -t a",
    "unzip -P § a.zip",
    "7z x -p§ a.7z",
    "ssh-keygen -t ed25519 -N §",
    "openssl enc -aes-256-cbc -k §",
    "openssl rsa -passin pass:§",
    "keytool -list -storepass §",
    "smbclient //h/share -U ann%§",
    "lftp -u ann,§ h.test",
    "curl -u ann:§ https://h.test",
    "curl -uann:§ https://h.test",
    "curl --user ann:§ https://h.test",
    "tool --password § --verbose",
    "tool -password §",
    "tool --api-key § -v",
    "tool --token § -v",
    "env -i MYSQL_PWD=§ mysql",
    "env -i PGPASSWORD=§ psql -p 5432",
    "env -i SSHPASS=§ sshpass -e ssh h.test",
    "env -i REDISCLI_AUTH=§ redis-cli",
]
TEXTS = [
    *COMMANDS,
    "mysql -u root -p'§' shop",
    'cd /srv\nmysql -u root \\\n  -p"§" shop',
    "Run `mysql -p§` now.",
    "Command '['mysql', '-u', 'root', '-p§']' returned non-zero exit status 1.",
    "Command '['sshpass', '-p', '§', 'ssh', '-p', '22']' timed out",
    "Command '['tool', '--password', '§']' timed out",
    "echo § | sudo -S reboot",
    "echo '§' | docker login -u ann --password-stdin",
    'echo "ann:§" | sudo chpasswd',
    "htpasswd -bc users ann §",
    "aws configure set aws_secret_access_key §",
    "ConvertTo-SecureString '§' -AsPlainText",
    "machine h.test login ann password §",
    "CREATE USER 'ann'@'%' IDENTIFIED BY '§';",
    "ALTER USER ann IDENTIFIED WITH caching_sha2_password BY '§';",
    "create user ann identified by §;",
    "ALTER ROLE ann WITH ENCRYPTED PASSWORD '§';",
    "CREATE LOGIN ann WITH PASSWORD = N'§';",
    "SET PASSWORD FOR 'ann'@'%' = PASSWORD('§');",
    "SET PASSWORD = PASSWORD('§');",
    # A name and its value.
    "[('user', 'ann'), ('password', '§')]",
    "{'name': 'DB_PASSWORD', 'value': '§'}",
    "- name: DB_PASSWORD\n  value: §\n",
    '<add key="ApiKey" value="§" />',
    "page.fill('#password', '§')",
    'os.environ["API_KEY"] = "§"',
    "| Password | § |",
    # YAML.
    "password: |\n  §\nuser: ann",
    "db:\r\n  client_secret: >-\r\n    §\r\n  port: 5432",
    "- token: |2+ # from the vault\n\n    §\n- user: ann",
    "password: !vault |\n  §",
    "- name: DB_PASSWORD\n  value: |\n    §\n- name: PORT",
    "password: !!str §",
    "password: &shared §",
    "Authorization: >-\n  Bearer\n  §",
    # Code.
    'api_key: str = "§"',
    "def connect(password: Optional[str] = '§', port: int = 5432):",
    'password: str | None = "§"',
    'api_key: SecretStr = SecretStr("§")',
    'const apiKey: string = "§";',
    'const API_KEY: &\'static str = "§";',
    'var password string = "§"',
    'char password[] = "§";',
    "DECLARE @password VARCHAR(20) = '§'",
    'password = r"§"',
    'password = """§"""',
    "password = '''\n§\n'''\nuser = 'ann'",
    "password = <<EOT\n§\nEOT",
    'api_key: ApiKey = "§"',
    'api_key: Annotated[str, Doc()] = Field("§")',
    'public string Password { get; set; } = "§";',
    'password = (\n    "§"\n)',
    'const password =\n  "§";',
    "API_KEY\t:= §",
    "API_KEY ?= §",
    "API_KEY ::= §",
    'password ||= "§"',
    'password <- "§"',
    # XML.
    '<wsse:Password Type="http://h.test/profile#PasswordText">§</wsse:Password>',
    '<property name="password">§</property>',
    '<entry id="1" key="db.password" type="string">§</entry>',
    '<property name="password"><value>§</value></property>',
    '<input type="password" id="a" value="§">',
    "<password><![CDATA[§]]></password>",
    "<password ><value>§</value></password>",
    "<password>\n  §\n</password>",
    "<key>password</key>\n\t<string>§</string>",
    "<name>db.password</name><value>§</value>",
    "&lt;password&gt;§&lt;/password&gt;",
    # The web.
    "user%5Bpassword%5D=§&user%5Bname%5D=ann",
    "user%5Bapi_key%5D%5B%5D=§",
    "Content-Disposition: form-data; name=password\r\n\r\n§",
    "next=%2Flogin%3Fpassword%3D§%26page%3D2",
    "data=%7B%22password%22%3A%22§%22%7D",
    'Content-Disposition: form-data; name="password"\r\n\r\n§\r\n--edge--',
    'Content-Disposition: form-data; name="user[password]"\nContent-Type: text/plain\n\n§',
    "{&quot;password&quot;: &quot;§&quot;, &quot;user&quot;: &quot;ann&quot;}",
    "{&#39;api_key&#39;:&#39;§&#39;}",
    # Connection strings.
    "jdbc:oracle:thin:scott/§@db:1521",
    "app:§@tcp(db:3306)/shop",
    "app:§@(db:3306)/shop",
    'sql.Open("mysql", "app:§@unix(/run/db.sock)/shop")',
    # Prose.
    "the API key is §",
    "The API key is: §.",
    "my token is §, thanks",
    "use password § to log in",
    "Log in with the password “§”.",
    "passwd: §",
    "pw: §",
    "user: ann, pass: §",
    "SVC_PASS=§",
    "Password:\n§",
    "password:\t§",
    "Password - §",
    "The password for ann@h.test is §.",
    "Here is the password for the staging database: §",
    "The old password was §.",
    "Change my password to §.",
    "The password has been reset to §.",
    "Use § as the password.",
    "§ is my API key.",
    "with API key § and region eu",
    "client secret §",
    "Set password for ann to §",
    "HTPASSWD=§",
    "The password I use is §",
    "The password is:\n\n§",
    "Type '§' into the password field.",
    "redis-cli AUTH §",
    "requests.get(url, auth=('ann', '§'))",
    "密码 password：§",
]
VALUES = [
    {"passwords": {"ann": "§"}},
    ["password", "§"],
    ("X-Api-Key", "§"),
    [["Accept", "text/html"], ["Authorization", "§"]],
    {"form": [("user", "ann"), ("pass", "§")]},
    {"command": "mysql", "args": ["-u", "root", "-p§"]},
    {"args": ["-a", "§"], "command": ["redis-cli"]},
    ["bash", "-c", "mysql -p§ shop"],
    {"name": "password", "value": "§"},
    {"Key": "db/password", "Value": "§"},
    {"ParameterKey": "DBPassword", "ParameterValue": "§"},
    {"field_name": "api_key", "field_value": "§"},
    {"header": "X-Auth-Token", "values": ["§"]},
    {"Name": "/shop/db", "Type": "SecureString", "Value": "§"},
    {"selector": "#login-password", "value": "§"},
    {"selector": 'input[type="password"]', "text": "§"},
    {"element": "Password input field", "ref": "e5", "text": "§"},
    {"fields": [{"name": "Password field", "type": "textbox", "value": "§"}]},
    {"user": "ann", "pass": "§"},
    {"api.key": "§"},
    {"auth": ["ann", "§"]},
    {"password": {"old": "§"}},
    {"key": "password", "value": {"stringValue": "§"}},
    {"headers": ["Accept", "text/html", "X-Api-Key", "§"]},
    {"otp": "§"},
    {"tokens": {"access": "§", "type": "bearer"}},
    {"credentials": {"refresh": "§"}},
    {"cmd": "mysql", "args": "-p§"},
    {"args": "-h db -a § ping", "command": "redis-cli"},
    {"program": "mysql", "arguments": "-h db -p§ shop"},
    {"recovery_codes": ["§"]},
]
WORDS = "ribbon cactus velvet orbit lunar maple tiger frost amber pilot canyon walnut"
# These depend on what the secret looks like.
OTHERS = [
    *[({name: "§"}, "4821") for name in ("pin", "PIN", "card_pin", "newPin", "pin_code", "cvv", "cvc")],
    *[({name: "§"}, "048213") for name in ("otp", "totp", "otpCode", "mfa_code", "2fa_code", "pass")],
    *[({name: "§"}, WORDS) for name in ("mnemonic", "seed", "seed phrase", "recoveryPhrase")],
    *[(text, "4821") for text in ("My PIN is §.", "pin: §", "use PIN § at the door", "tool --pin §")],
    *[(text, "048213") for text in ("Your verification code is §.", "OTP §", "one-time code: §")],
    *[(text, WORDS) for text in ("My seed phrase is §.", "mnemonic: §", "recovery phrase:\n§")],
    *[(text, "swordfish") for text in ("My password is §.", "user=ann pass=§", "PASSWORD '§'", "mysql -p§")],
    *[(value, "swordfish") for value in (["password", "§"], {"pass": "§"}, ["tool", "--password", "§"])],
    *[(value, "two words; & more") for value in (["mysql", "-p§"], ["sshpass", "-p", "§", "ssh"])],
    ([["user", "ann"], ["password", "§"]], "email"),
    *[(value, "a1B2" * 4) for value in ({"tokens": {"crm": "§"}}, {"accessTokens": ["§"]})],
    *[(text, "4821") for text in ("card%5Bpin%5D=§", "pin: int = §", "use pin § at the door")],
    ("a:\n  password: |\n    §\n  user: ann", "Vx9 made\n\n      up\n    Vx8"),
    ('password = """§"""', 'Vx9 "made"\nup'),
    ("<password><![CDATA[§]]></password>", "Vx9<made>&up"),
    ('<parameter name="password">§</parameter>', "open sesame"),
    *[(text, "a1B2/" * 300) for text in ("<SessionToken>§</SessionToken>", "token=§ ok", "token: '§'")],
    ("secret: §", "https://h.test/hook/Vx9madeUp"),
    ({"cvv2": "§"}, "123"),
    ({"backup_codes": ["§"]}, "abcd-efgh"),
    ({"security_answer": "§"}, "Rex"),
    ("CVV §, expires 12/29", "123"),
    ("OTP: §", "048 213"),
    *[(f"card{gap}pin: §", "4821") for gap in "\n\tê"],
    ("Recovery codes: §. Keep them.", "a1b2-c3d4, e5f6-g7h8"),
    ("The API key is §.", "made-up-123"),
    ("The passphrase is § and the user is ann.", "correct horse battery staple"),
    ("mysql -u root -p §", "Vx9madeUp"),
    ("sqlplus ann/§@db", "Vx9madeUp"),
    ("password: §", "mötör9héad"),
    ("token: §", "ABCD-1234-EFGH"),
    (["x-api-key", "§"], "my-made-up-key"),
]
PLAIN_COMMANDS = [
    "ssh -p 22 ann@h.test",
    "ssh -p2222 ann@h.test",
    "mkdir -p /var/lib/mysql",
    "docker run -p 80:80 nginx",
    "docker run --name mysql -p3306:3306 -u 1000:1000 mysql:8",
    "docker run --name mongo -p 27017:27017 -u app:app mongo",
    "docker exec mongo mkdir -p data",
    "mysql -u root -p",
    "mysql -u root -p shop_2",
    "mysql -p -h db -P3306",
    "mysql --password --help",
    "psql -p 5432 -U ann",
    "redis-cli -p 6379 ping",
    "find /var/lib/mysql -print",
    "sqlcmd -p -S db",
    "gh auth login -p ssh",
    "docker login -u ann --password-stdin registry.test",
    "ssh-keygen -N '' -f key",
    "mysql -p$MYSQL_PWD",
    "docker build --secret id=npm .",
    "sort -u a.txt",
]
PLAIN_TEXTS = [
    *PLAIN_COMMANDS,
    "mysql -u root -p < dump.sql && mkdir -pv out; cp -pr a b",
    "Run `mysql -u root -p` and type it.",
    'sh -c "mysql -p" and wait',
    'docker login -p "$TOKEN"',
    "The order is identified by 'order_id'.",
    "outcome: pass",
    "pass: true, pass: 12, fail: 0",
    "--- PASS: TestLogin (0.00s)",
    "PASS: renders correctly",
    "Pass user123 to the function, then pass --force.",
    "The first pass: tokenize.",
    "Set GPIO pin 13 high. pin: 7. Pin numpy to 1.26.4.",
    'pin: "map marker"',
    "Send the OTP to 5550123456. The OTP is 6 digits. Erlang/OTP 26.2",
    "Send the token to user123 and the password to ann@h.test.",
    "The password is wrong. The password is case-sensitive. The password was changed.",
    "The password is too short, and the password is 128 characters at most.",
    "The API key is missing. The API key is base64-encoded. The API key is in the header.",
    "The seed phrase is never stored. The passphrase is stored securely offline.",
    "The secret is patience. Delete secret db-creds-2.",
    "Unexpected token '<' in JSON. Unexpected token 'else'.",
    "Use the password manager, the password reset link or the password_hash column.",
    "[sudo] password for ann: Sorry, try again.",
    "What is the password? This is my password.",
    "These are bearer instruments.",
    "password:\n  type: string",
    "token: ETH-USD",
    "Reset the password for user: ann1990. Get the API key for the project whose ID is shop-1234.",
    "password: Field required. Password: too short.",
    "ALTER TABLE users ADD password VARCHAR(255)",
    "401 Authorization Required</h1>",
    "The password corresponding to the token name(s).",
    'Such as "Updated API key", "Added 2 tables".',
    "api_key=YOUR_API_KEY password=<your password> token={{ secrets.TOKEN }} secret=****",
    'password = getpass() or os.environ["PASSWORD"]; connect(password=args.password)',
    "WHERE password = ? AND token = $1",
    "Reset password: https://example.com/reset",
    "API key: https://example.com/v2/settings/api-keys.",
    "The token is ERC-20. The token is BEP-20-compatible. The password is ISO-8859-1 encoded.",
    "Forgot password: www.example.com/reset or password: <https://app2.example.com/reset/>",
    "password: |\nuser: ann1990",
    "def log_in(password: SecretStr):",
    "grep -r password src/app1",
    "rg -n -C 3 api_key billing2/",
    "cp token config/app1",
    "pin 1234 to the board",
    "Please pin 48213 at the top.",
    "password: |\n  {{ vault_password }}",
    "token: >\n  The coin to swap.\npassword_hint: |\n  Rex1",
    "def f(password: SecretStr = None, api_key: str = DEFAULT_KEY, token: str = ''):",
    'class Password:\n    """A stored hash."""',
    '<label for="password">Secret word</label><a href="/reset-password">Step 2</a>',
    '<string name="password">Password</string><param name="api_key">Who is calling.</param>',
    '<p><input name="password" type="password"> Remember me</p>',
    '<input id="show-password" type="checkbox" value="on">',
    "<key>password</key><true/><key>user</key><string>ann1990</string>",
    "<credentials>\n  <user>ann1990</user>\n</credentials>",
    "{&quot;password&quot;:null,&quot;token&quot;:&quot;ETH&quot;}",
    "jdbc:oracle:thin:@db:1521/shop and user:password@tcp(db)/shop",
    "A proxy in the format 'http://user:password@host:port'.",
    "Shipping: 12345. Passenger: AB1234. Spin: 1200.",
]
COINS = ["ETH-USD", "BTC/USDT", "eth-usd", "USDC.e", "wstETH", "1INCH", "$SOL", "BTC-USD-PERP", "ERC20"]
PLAIN_VALUES = [
    *[{"token": coin} for coin in COINS],
    *[{"token": piece} for piece in (" the", "##ing", ",", "café", "<|endoftext|>")],
    *[{"pass": value} for value in (True, 12, 1200, 0.95, "ok", "passed", "annual", "Gotthard", "12/15")],
    *[{"pin": value} for value in (13, "13", "GPIO17", "A0", "map marker", "1.26.4", True)],
    {"otp": False, "otp_length": 6, "backup_codes": 10, "pincode": "560001", "seed": 123456},
    {"code": "ABC123", "status_code": 4040, "country_code": "FR", "time_code": "01:02:03:04"},
    {"mnemonic": "MOV", "credentials": "include", "private_key": "~/.ssh/id_ed25519"},
    {"authorization": "Approved by J. Smith", "cookie": "oatmeal-raisin", "password_changed": "2026-01-05"},
    {"s3_key": "report-2026-01-05-final.pdf", "bus_pass": "AB1234"},
    {"required": ["password", "nickname"], "enum": ["password", "oauth2"], "fields": ["pin", "1234"]},
    ["password", "email"],
    ["password", "username"],
    ["password1", "password2"],
    ["reset_password", "send_2fa"],
    ["api_key", "userId"],
    ["Authorization", "Content-Type"],
    ["Reset your password", "Step2!"],
    ["user", "password", "2026-01-05"],
    [["pin", 13], ["pass", 12], ["token", "ETH"]],
    {"name": "city", "value": "Lyon2"},
    {"name": "pin", "value": 13},
    {"label": "API key", "value": "api_key"},
    {"selector": "#user", "text": "ann1990"},
    {"type": "password", "text": "Enter it here"},
    {"name": "password_reset", "value": "Click the link, please."},
    {"auth": "oauth2", "author": "ann1990", "api_key_created": 1767225600, "token": "BTC-27DEC24"},
    {"type": "tool_use", "name": "set_password", "input": {"value": "next"}},
    {"keywords": ["token", "price", "password", "reset link", "pin", 13]},
    {"command": "ssh", "args": ["-p", "22"]},
    {"command": "ssh", "args": "-p 22"},
    {"credentials": {"user": "AnnaSmithson1990"}},
    {"tokens": {"access": "read-only", "input": 12, "USDC": "0x" + "a1" * 20}},
    {"tokens": ["Hello", "w0rld"], "page_tokens": ["a1B2" * 6]},
    {"api_key": "os.environ/E2B_API_KEY", "access_token": "example_token", "shop_auth": ["write:pets"]},
]

TEMPLATES = [*TEXTS, *VALUES, *map(shlex.split, COMMANDS)]
MUST_GO = [*OTHERS, *[(template, password) for template in TEMPLATES for password in PASSWORDS]]
MUST_STAY = [*PLAIN_TEXTS, *PLAIN_VALUES, *map(shlex.split, PLAIN_COMMANDS)]


def filled(template, secret):
    if isinstance(template, dict):
        return {key: filled(item, secret) for key, item in template.items()}
    if isinstance(template, list | tuple):
        return type(template)(filled(item, secret) for item in template)
    return template.replace("§", secret)


def in_json(value):
    """The value as a call's arguments, in a reply, in a stored record."""
    for ascii_only in (True, False):
        text = value
        for _ in range(3):
            text = json.dumps({"inner": text}, ensure_ascii=ascii_only)
            yield text


@pytest.mark.parametrize(("template", "secret"), MUST_GO, ids=str)
def test_the_secret_goes_and_nothing_else(template, secret):
    assert Redactor().value(filled(template, secret)) == filled(template, MARK)


@pytest.mark.parametrize(("template", "secret"), MUST_GO, ids=str)
def test_the_quick_look_sees_it_at_any_depth(template, secret):
    for text in in_json(filled(template, secret)):
        assert Redactor().suspects(text)
        assert MARK in Redactor().text(text)


@pytest.mark.parametrize("show", [repr, json.dumps])
@pytest.mark.parametrize("template", [*VALUES, *map(shlex.split, COMMANDS)], ids=str)
def test_it_goes_from_data_that_an_error_quotes(template, show):
    message = f"It's refused: {show(filled(template, PASSWORDS[0]))}. Try again."
    assert Redactor().text(message) == message.replace(PASSWORDS[0], MARK)
    assert all(map(Redactor().suspects, in_json(message)))


@pytest.mark.parametrize("value", MUST_STAY, ids=str)
def test_what_only_looks_like_a_secret_stays(value):
    for form in (value, *in_json(value)):
        assert Redactor().value(form) == form


@given(st.lists(st.sampled_from([*MUST_STAY, *[filled(*case) for case in OTHERS], *TEMPLATES]), max_size=3))
def test_the_quick_look_misses_nothing_beside_other_things(values):
    thorough = Redactor()
    thorough.suspects = lambda text: True
    joined = " ".join(map(str, values)).replace("§", PASSWORDS[0])
    assert Redactor().value([values, [joined]]) == thorough.value([values, [joined]])


def test_a_number_goes_too():
    value = [{"pin": 4821}, ["otp", 482193], ["tool", "--password", 123456]]
    assert Redactor().value(value) == [{"pin": MARK}, ["otp", MARK], ["tool", "--password", MARK]]


def test_a_default_password_does_not_take_the_account_with_it():
    login = {"user": "postgres", "password": "postgres"}
    assert Redactor().value(login) == login | {"password": MARK}


def test_counts_of_tokens_need_no_second_look():
    record = {"usage": {"tokens": {"input_tokens": 12, "output_tokens": 3}}, "tokens": [9906, 1917]}
    assert not any(map(Redactor().suspects, in_json(record)))


def test_an_ordinary_value_under_a_telling_name_needs_no_second_look():
    record = {"issue_key": "SHOP-12", "token": "ETH", "pin": 13, "say": 'The key is lost.\n- token: "BTC"'}
    assert not any(map(Redactor().suspects, in_json(record)))


@pytest.mark.parametrize("name", ["pin", "pass", "otp", "seed", "access_code"])
def test_a_name_that_is_often_no_secret_does_not_change_generated_cases(name):
    assert not names_a_secret(name)
