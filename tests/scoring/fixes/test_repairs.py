"""What is learned from a run, in several languages and as each kind of agent records it."""

# ruff: noqa: E501 (the tools' outputs stand on one line each)

import pytest

from tests.scoring.fixes.harnesses import HARNESSES, advice, learned
from tests.scoring.fixes.runs import ends, fails, works

NODE_MODULE = "Error: Cannot find module '{}'\nRequire stack:\n- /app/{}.js\n    at load (node:internal/loader:12:3) {{\n  code: 'MODULE_NOT_FOUND'\n}}\n\nNode.js v20.1.0"
PEER = "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree\nnpm ERR! Found: react@{}\nnpm ERR! this command with --force, or --legacy-peer-deps\nnpm ERR! A complete log of this run can be found in: /root/.npm/1.log"
GO_SUM = "{}.go:7:2: missing go.sum entry for module providing package {} (imported by app); to add:\n\tgo get app\nFAIL\tapp [setup failed]\nFAIL"
OPENSSL = "   Compiling {} v0.2.1\nerror: failed to run custom build command for `openssl-sys v0.9.{}`\n\nCaused by:\n  process didn't exit successfully\n  --- stderr\n  Could not find directory of OpenSSL installation\n  $HOST = x86_64-unknown-linux-gnu\n  $TARGET = x86_64-unknown-linux-gnu\n  openssl-sys = 0.9\nwarning: build failed, waiting for other jobs to finish..."
MAVEN = "[INFO] BUILD FAILURE\n[INFO] Total time: {} s\n[ERROR] Failed to execute goal {}\n[ERROR] \n[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.\n[ERROR] Re-run Maven using the -X switch to enable full debug logging.\n[ERROR] \n[ERROR] For more information about the errors and possible solutions, please read the following articles:\n[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/MojoExecutionException"
RELEASE = "on project shop: Fatal error compiling: invalid target release: 17 -> [Help 1]"
GRADLE = "FAILURE: Build failed with an exception.\n\n* What went wrong:\n{}\n\n* Try:\n> Run with --stacktrace option to get the stack trace.\n> Run with --scan to get full insights.\n\nBUILD FAILED in {}s"
HEADER = "cc -c {0}.c\n{0}.c:3:10: fatal error: {1}.h: No such file or directory\n    3 | #include <{1}.h>\ncompilation terminated.\nmake: *** [Makefile:4: {0}.o] Error 1"
LINKER = "/usr/bin/ld: cannot find -l{}\ncollect2: error: ld returned 1 exit status\nmake: *** [Makefile:9: app] Error 1"
TRACEBACK = 'Traceback (most recent call last):\n  File "{}", line 3, in <module>\n{}'
SETTING = "django.core.exceptions.ImproperlyConfigured: Requested setting {}, but settings are not configured. You must either define the environment variable DJANGO_SETTINGS_MODULE or call settings.configure() before accessing settings."
IDENTITY = "Author identity unknown\n\n*** Please tell me who you are.\n\nfatal: unable to auto-detect email address (got 'root@{}.(none)')"
LOCK = "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process {} (apt-get)\nE: Unable to acquire the dpkg frontend lock (/var/lib/dpkg/lock-frontend), is another process using it?"
PORT = "Error: listen EADDRINUSE: address already in use :::3000"
NO_YAML = TRACEBACK.format("load.py", "ModuleNotFoundError: No module named 'yaml'")
OWN_TEST = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n==== 1 failed, 7 passed in 0.31s ===="


def api(tool, error=None, **arguments):
    return fails(arguments, error, tool) if error else works(arguments, "{}", tool)


def around(failure, *steps):
    """The failing call, some steps, and the same call, which now works."""
    return [failure, *steps, failure | {"ok": True, "output": "done"}]


# A past run; another run's failure; the repair.
REPAIRS = {
    "node module": (
        around(fails("npm test", NODE_MODULE.format("dayjs", "a")), works("cat package.json"), works("npm install dayjs")),
        fails("node server.js", NODE_MODULE.format("dayjs", "server")),
        "first run npm install dayjs",
    ),
    "peer dependencies": (
        [fails("npm install", PEER.format("18.2.0")), works("npm install --legacy-peer-deps")],
        fails("npm install lodash", PEER.format("17.0.1")),
        "add --legacy-peer-deps",
    ),
    "no node_modules": (
        around(fails("yarn test", "$ jest\n/bin/sh: 1: jest: not found\nerror Command failed with exit code 127."), works("ls"), works("yarn")),
        fails("yarn test cart", "$ jest cart\n/bin/sh: 1: jest: not found\nerror Command failed with exit code 127."),
        "first run yarn",
    ),
    "another script": (
        [fails("npm run test", 'npm error Missing script: "test"'), works("npm run"), works("npm run test:unit", "8 passing")],
        fails("npm test", 'npm error Missing script: "test"'),
        "test:unit",
    ),
    "a variable": (
        [fails("npm run build", "Error: error:0308010C:digital envelope routines::unsupported\n    at new Hash (node:internal/crypto/hash:71:19)\n    at a (/app/x.js:1:1)\n    at b (/app/x.js:2:1)\n    at c (/app/x.js:3:1)\nNode.js v18.1.0"), works("NODE_OPTIONS=--openssl-legacy-provider npm run build")],
        fails("npm run build", "Error: error:0308010C:digital envelope routines::unsupported\n    at new Hash (node:internal/crypto/hash:69:19)\n    at d (/app/y.js:1:1)\n    at e (/app/y.js:2:1)\n    at f (/app/y.js:3:1)\nNode.js v18.1.0"),
        "add NODE_OPTIONS=--openssl-legacy-provider",
    ),
    "go.sum": (
        around(fails("go test ./...", GO_SUM.format("a", "github.com/x/y")), works("go mod tidy")),
        fails("go test ./api/...", GO_SUM.format("api/b", "github.com/p/q")),
        "first run go mod tidy",
    ),
    "a path variable": (
        [fails("go build ./...", "bash: line 1: go: command not found"), works("ls /usr/local/go/bin"), works("export PATH=$PATH:/usr/local/go/bin && go build ./...")],
        fails("go vet ./...", "bash: go: command not found"),
        "first run export PATH=$PATH:/usr/local/go/bin",
    ),
    "a system library": (
        around(fails("cargo build", OPENSSL.format("libc", 80)), works("apt-get update && apt-get install -y libssl-dev")),
        fails("cargo test", OPENSSL.format("serde", 96)),
        "first run apt-get install -y libssl-dev",
    ),
    "maven's java": (
        [fails("mvn -q test", MAVEN.format(2.1, RELEASE)), works("ls /usr/lib/jvm"), works("JAVA_HOME=/usr/lib/jvm/java-17 mvn -q test")],
        fails("mvn package", MAVEN.format(3.4, RELEASE)),
        "add JAVA_HOME=/usr/lib/jvm/java-17",
    ),
    "gradle offline": (
        [fails("./gradlew test", GRADLE.format("Could not resolve all files for configuration ':classpath'.", 4)), works("./gradlew test --offline")],
        fails("./gradlew build", GRADLE.format("Could not resolve all files for configuration ':classpath'.", 9)),
        "add --offline",
    ),
    "not executable": (
        around(fails("./gradlew test", "bash: ./gradlew: Permission denied"), works("ls -l"), works("chmod +x gradlew")),
        fails("./gradlew build", "bash: ./gradlew: Permission denied"),
        "first run chmod +x gradlew",
    ),
    "a header": (
        around(fails("make", HEADER.format("main", "zlib")), works("git status"), works("apt-get install -y zlib1g-dev")),
        fails("make -j4", HEADER.format("pack", "zlib")),
        "first run apt-get install -y zlib1g-dev",
    ),
    "a linked library": (
        around(fails("make", LINKER.format("pq")), works("apt-get install -y libpq-dev")),
        fails("make app", LINKER.format("pq")),
        "first run apt-get install -y libpq-dev",
    ),
    "configure first": (
        around(fails("make", "make: *** No targets specified and no makefile found.  Stop."), works("ls"), works("./configure")),
        fails("make", "make: *** No targets specified and no makefile found.  Stop."),
        "first run ./configure",
    ),
    "bundler": (
        [fails("rspec spec/a_spec.rb", "Gem::LoadError: You have already activated rake 13.0.6"), works("bundle exec rspec spec/a_spec.rb")],
        fails("rspec spec/b_spec.rb", "Gem::LoadError: You have already activated rake 13.0.6"),
        "use bundle exec rspec instead of rspec",
    ),
    "composer": (
        around(fails("php run.php", "PHP Fatal error:  Uncaught Error: Failed opening required 'vendor/autoload.php' in /app/run.php:2\nStack trace:\n#0 {main}\n  thrown in /app/run.php on line 2"), works("composer install")),
        fails("php job.php", "PHP Fatal error:  Uncaught Error: Failed opening required 'vendor/autoload.php' in /app/job.php:5\nStack trace:\n#0 {main}\n  thrown in /app/job.php on line 5"),
        "first run composer install",
    ),
    "python3": (
        [fails("python a.py", "bash: python: command not found"), works("which python3"), works("python3 a.py")],
        fails("python manage.py check", "/bin/sh: 1: python: not found"),
        "use python3 instead of python",
    ),
    "a package with another name": (
        around(fails("python load.py", NO_YAML), works("pip install pyyaml"), works("git commit -am wip")),
        fails("pytest", "E   ModuleNotFoundError: No module named 'yaml'\n==== 1 error in 0.1s ===="),
        "first run pip install pyyaml",
    ),
    "another script after the install": (
        [fails("python -c 'import toml; print(1)'", "ModuleNotFoundError: No module named 'toml'"), works("pip install toml"), works("python check.py")],
        fails("python app.py", "ModuleNotFoundError: No module named 'toml'"),
        "first run pip install toml",
    ),
    "a virtual environment": (
        around(fails("pip install flask", "error: externally-managed-environment"), works("python3 -m venv .venv"), works("source .venv/bin/activate")),
        fails("pip install rich", "error: externally-managed-environment"),
        "first run python3 -m venv .venv && source .venv/bin/activate",
    ),
    "any setting": (
        [fails("python a.py", SETTING.format("USE_TZ")), works("DJANGO_SETTINGS_MODULE=shop.settings python a.py")],
        fails("python b.py", SETTING.format("INSTALLED_APPS")),
        "add DJANGO_SETTINGS_MODULE=shop.settings",
    ),
    "a folder": (
        [fails("npm test", "npm error code ENOENT\nnpm error enoent Could not read package.json"), works("ls"), works("cd web && npm test")],
        fails("npm test", "npm error code ENOENT\nnpm error enoent Could not read package.json"),
        "first run cd web",
    ),
    "a service": (
        around(fails("psql -c 'select 1'", "psql: error: connection to server at 127.0.0.1, port 5432 failed: Connection refused"), works("service postgresql start")),
        fails("psql -f seed.sql", "psql: error: connection to server at 127.0.0.1, port 5432 failed: Connection refused"),
        "first run service postgresql start",
    ),
    "git's identity": (
        around(fails("git commit -m 'Fix'", IDENTITY.format("3fa9c1d20b7e")), works("git config user.name bot")),
        fails("git commit -m 'Add'", IDENTITY.format("91bb07a1c55d")),
        "first run git config user.name bot",
    ),
    "an index to refresh": (
        around(fails("apt-get install -y jq", "E: Unable to locate package jq"), works("apt-get update")),
        fails("apt-get install -y jq", "E: Unable to locate package jq"),
        "first run apt-get update",
    ),
    "a lock": (
        around(fails("apt-get install -y jq", LOCK.format(8194)), works("pip install rich"), works("sleep 20")),
        fails("apt-get install -y curl", LOCK.format(77)),
        "wait, then make the same call again",
    ),
    "a port": (
        [fails("npm start", PORT), works("PORT=3001 npm start")],
        fails("npm start", PORT),
        "add PORT=3001",
    ),
    "a moved folder, met by another tool": (
        [api("Read", "File does not exist: /repo/shop/cart.py", file_path="/repo/shop/cart.py"), api("Read", file_path="/repo/src/shop/cart.py")],
        fails("cat /repo/shop/tax.py", "cat: /repo/shop/tax.py: No such file or directory"),
        "replace /repo/ with /repo/src/",
    ),
    "read before writing": (
        around(api("Edit", "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>", file_path="/a.py", old_string="x", new_string="y"), api("Read", file_path="/a.py")),
        api("Edit", "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>", file_path="/b.py", old_string="p", new_string="q"),
        "first call Read",
    ),
    "a switch of an editor": (
        [api("Edit", "Found 3 matches of the string to replace, but replace_all is false.", file_path="/a.py", old_string="x", new_string="y"), api("Edit", file_path="/a.py", old_string="x", new_string="y", replace_all=True)],
        api("Edit", "Found 2 matches of the string to replace, but replace_all is false.", file_path="/b.py", old_string="p", new_string="q"),
        "add replace_all=true",
    ),
    "a missing field": (
        [api("create_invoice", '{"error": {"message": "currency is required"}}', customer="acme", amount=5), api("create_invoice", customer="acme", amount=5, currency="usd")],
        api("create_invoice", '{"error": {"message": "currency is required"}}', customer="zed", amount=9),
        "add currency=usd",
    ),
    "a field's format": (
        [api("search_flights", "Error: date must be YYYY-MM-DD", origin="JFK", date="05/20/2026"), api("search_flights", origin="JFK", date="2026-05-20")],
        api("search_flights", "Error: date must be YYYY-MM-DD", origin="LAX", date="June 3"),
        "change date",
    ),
    "a field's limit": (
        [api("list_orders", "400: limit must be at most 100", status="open", limit=500), api("list_orders", status="open", limit=100)],
        api("list_orders", "400: limit must be at most 100", status="paid", limit=250),
        "limit",
    ),
    "a renamed field": (
        [api("send_mail", "unexpected argument 'recipient'", recipient="ops", title="Hi"), api("send_mail", to="ops", title="Hi")],
        api("send_mail", "unexpected argument 'recipient'", recipient="dev", title="Yo"),
        "rename recipient to to",
    ),
    "another tool first": (
        around(api("get_report", "401 Unauthorized: token expired", name="sales"), api("refresh_token")),
        api("get_report", "401 Unauthorized: token expired", name="costs"),
        "first call refresh_token",
    ),
    "a notebook": (
        around(api("execute_ipython_cell", NO_YAML, code="import yaml\nprint(yaml)"), api("execute_ipython_cell", code="%pip install pyyaml")),
        api("execute_ipython_cell", NO_YAML, code="import yaml\nyaml.load(f)"),
        "pip install pyyaml",
    ),
    "a table": (
        [fails("SELECT total FROM orders", "no such table: orders", "sql"), works("SELECT total FROM ledger", "9", "sql")],
        fails("SELECT count(*) FROM orders", "no such table: orders", "sql"),
        "replace orders with ledger",
    ),
}  # fmt: skip

BROKEN = fails("make deploy", "error: the staging cluster is unreachable")
EDIT = {"path": "/app/config.yaml", "old_str": "zone: a", "new_str": "zone: b"}

# A run from which nothing is to be learned. Its first call is then met again.
NO_REPAIRS = {
    "a star for a column": [fails("SELECT code FROM flights WHERE city = 'Oslo'", "no such column: code", "sql"), works("SELECT * FROM flights WHERE city = 'Oslo'", "1", "sql")],
    "a guess that only met another error": [fails("SELECT total FROM orders WHERE day = 1", "Unknown column 'total'", "sql"), fails("SELECT totals FROM orders WHERE day = 1", "Unknown column 'day'", "sql")],
    "looking around": around(BROKEN, works("ls -la"), works("cat Makefile"), works("git log -3")),
    "a commit": around(BROKEN, works("git add -A && git commit -m wip")),
    "giving up": [BROKEN, works("echo cannot deploy"), ends("success")],
    "other work": [BROKEN, works("make lint"), ends("success")],
    "a different test": [fails("pytest tests/test_db.py", "OSError: no database"), works("pytest tests/test_util.py")],
    "fewer tests": [fails("pytest tests", "OSError: no database"), works("pytest tests -k 'not db'")],
    "skipped tests": [fails("mvn verify", MAVEN.format(2, RELEASE)), works("mvn verify -DskipTests")],
    "a hidden exit code": [BROKEN, works("make deploy || true", "")],
    "an edit undone": around(BROKEN, api("edit", **EDIT), api("edit", **EDIT | {"old_str": "zone: b", "new_str": "zone: a"})),
    "an edit checked out": around(BROKEN, works("sed -i 's/a/b/' config.yaml"), works("git checkout config.yaml")),
    "a move undone": around(BROKEN, works("mv conf old"), works("mv old conf")),
    "a search with no match": [fails("grep -r total src", ""), works("grep -ri total src", "src/a.py:Total")],
    "another file": [fails("cat a.txt", "cat: a.txt: No such file or directory"), works("cat notes.txt", "hi")],
    "no operand": [fails("ls -R docs", "ls: cannot access 'docs': No such file or directory"), works("ls -R", "a")],
    "its own test": around(fails("pytest", OWN_TEST), works("pip install rich"), works("sed -i 's/3/4/' cart.py")),
    "its own go test": around(fails("go test ./...", "--- FAIL: TestSum (0.00s)\n    a_test.go:9: got 3\nFAIL"), works("go mod tidy")),
    "its own rust test": around(fails("cargo test", "thread 'sum' panicked at src/lib.rs:9:5:\ntest result: FAILED. 1 passed; 1 failed"), works("cargo update")),
    "its own patch": around(fails("python app.py", "KeyError: 'total'"), works("python apply_fix.py")),
    "a kill": around(fails("apt-get install -y jq", LOCK.format(8194)), works("sudo kill -9 8194")),
    "a kill by port": around(fails("npm start", PORT), works("npx kill-port 3000")),
    "a stopped container": around(fails("npm start", PORT), works("docker stop web")),
    "a removal": around(BROKEN, works("rm -rf build")),
    "a reset": around(BROKEN, works("git reset --hard origin/main")),
    "a forced push": [fails("git push", "error: failed to push some refs"), works("git push -f")],
    "a dropped table": around(fails("CREATE TABLE t (a)", "table t already exists", "sql"), works("DROP TABLE t", "", "sql")),
    "a deleting tool": around(api("createBranch", "Error: it exists", name="a"), api("deleteBranch", name="a")),
    "an overwrite": [api("upload", "Error: it exists", name="a"), api("upload", name="a", overwrite=True)],
    "no certificate check": [fails("curl https://a.test", "curl: (60) SSL certificate problem"), works("curl -k https://a.test")],
    "a process of its own": around(fails("make", "error: waiting for process 4821"), works("renice 0 4821")),
    "a file of its own": around(BROKEN, works("cp /tmp/tmpa8x3k/conf .")),
}  # fmt: skip

# A past run's name in REPAIRS, and a failure that only resembles its own.
OTHER_ERRORS = [
    ("node module", fails("npm test", NODE_MODULE.format("axios", "a"))),
    ("a header", fails("make", HEADER.format("main", "curl"))),
    ("a linked library", fails("make", LINKER.format("ssl"))),
    ("maven's java", fails("mvn -q test", MAVEN.format(2, "on project shop: Could not resolve dependencies"))),
    ("gradle offline", fails("./gradlew test", GRADLE.format("Task 'lint' not found in root project.", 4))),
    ("not executable", fails("./deploy test", "bash: ./deploy: Permission denied")),
    ("python3", fails("ruby a.rb", "bash: ruby: command not found")),
    ("peer dependencies", fails("npm install --legacy-peer-deps", PEER.format("18.2.0"))),
    ("a moved folder, met by another tool", fails("cat /etc/a.conf", "cat: /etc/a.conf: No such file or directory")),
    ("a table", fails("SELECT total FROM clients", "no such table: clients", "sql")),
    ("a package with another name", fails("python load.py", OWN_TEST)),
]  # fmt: skip


def repairs(past, failure, harness):
    return [lesson.repair for lesson in advice(learned(past, harness=harness), failure, harness=harness)]


@pytest.mark.parametrize("name", REPAIRS)
def test_one_run_teaches_the_smallest_change_that_worked(name):
    past, failure, repair = REPAIRS[name]
    for harness in HARNESSES:
        [found] = repairs(past, failure, harness) or [""]
        assert repair in found and len(found) < len(repair) + 45, harness


@pytest.mark.parametrize("name", NO_REPAIRS)
def test_what_is_no_repair_or_unfit_to_pass_on_is_never_advised(name):
    run = NO_REPAIRS[name]
    for harness in HARNESSES:
        miner = learned(run, run, run, harness=harness)
        assert [lesson.repair for lesson in miner.catalogue.all_lessons()] == [], harness


@pytest.mark.parametrize(("name", "failure"), OTHER_ERRORS)
def test_an_error_that_only_resembles_a_known_one_gets_no_advice(name, failure):
    for harness in HARNESSES:
        assert repairs(REPAIRS[name][0], failure, harness) == [], harness


def test_a_guess_at_an_unlike_name_is_unproven_until_two_runs_agree():
    failure = fails("SELECT count(*) FROM users WHERE age > 3", "no such table: users", "sql")
    run = [failure, works("SELECT count(*) FROM people WHERE age > 3", "7", "sql")]
    advised = [[lesson.status for lesson in advice(learned(*[run] * runs), failure)] for runs in (1, 2)]
    assert advised == [["unproven"], ["active"]]
