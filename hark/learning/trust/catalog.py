"""The programs whose effects are known. One that is not here is held, so a gap costs a hint and no more."""

from hark.learning.calls.arguments import vocabulary
from hark.learning.calls.programs import UNPACKERS
from hark.learning.trust.effects import Act, Hold

# Programs that take the same words and do the same with them.
SAME_AS = {
    name: first
    for first, *others in map(
        str.split,
        (
            "npm pnpm yarn bun",
            "pip pip3 pipx",
            "docker podman nerdctl",
            "kubectl oc",
            "terraform tofu",
            "conda mamba micromamba",
            "apt apt-get apk dnf yum winget choco scoop",
            "poetry pdm pipenv hatch rye pixi",
            "make gmake just task rake invoke nox tox turbo nx mage",
            "mvn mvnw gradle gradlew sbt",
            "sh bash zsh dash ksh",
            "pwsh powershell",
            "sed gsed",
            "awk gawk mawk",
            "find gfind",
            "node tsx ts-node",
            "python py pypy",
            "npx pnpx bunx uvx",
            "nvm fnm pyenv rbenv asdf sdk rustup volta",
            "rm rmdir unlink del rd erase remove-item ri rimraf",
            "cp copy copy-item",
            "mv move move-item",
            "mkdir md touch",
            "source .",
            "systemctl service",
        ),
    )
    for name in others
}

READERS = UNPACKERS | vocabulary(
    "cat bat head tail less more nl ls dir tree fd fdfind grep egrep fgrep rg ag ack wc stat file which "
    "where type whereis echo printf pwd cd pushd popd cut sort uniq tr diff cmp comm test [ [[ du df ps "
    "pgrep sleep true false : printenv whoami id uname date hostname basename dirname realpath readlink seq "
    "jq yq xxd od hexdump strings column paste join rev tac fold expr bc md5sum sha1sum sha256sum shasum "
    "base64 lsof ss netstat free uptime nproc locale wait exit return break continue read set shift "
    "mktemp man cloc jobs sw_vers uuidgen md5 pg_isready find sed awk iconv findstr select-string "
    "select-object where-object sort-object measure-object format-table format-list out-string out-null "
    "write-output write-host test-path resolve-path set-location convertfrom-json convertto-json "
    "start-sleep join-path split-path gci gc sls"
)
BUILDERS = vocabulary(
    "pytest py.test unittest doctest coverage mypy pyright ruff black isort flake8 pylint bandit compileall "
    "py_compile json.tool venv virtualenv ensurepip build sphinx-build jest vitest mocha ava tsc vue-tsc "
    "eslint prettier biome stylelint markdownlint markdownlint-cli2 vite webpack esbuild rollup next nest "
    "playwright cypress gofmt goimports golangci-lint staticcheck gotestsum dupl rustc rustfmt gcc g++ cc "
    "clang cmake ctest ninja meson javac rspec rubocop phpunit phpstan shellcheck hadolint yamllint "
    "actionlint protoc buf uvicorn gunicorn redis-server postgres mysqld mongod initdb createdb deactivate "
    "invoke-pester"
)
SQL_CLIENTS = vocabulary(
    "psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client snowsql trino invoke-sqlcmd"
)
LOCAL_SERVICES = vocabulary(
    "postgres postgresql mysql mysqld mariadb redis mongod mongodb mongo docker rabbitmq memcached "
    "elasticsearch minio kafka nginx"
)
# They run the command that follows their own options.
WRAPPERS = vocabulary(
    "env time timeout gtimeout nice nohup exec stdbuf command builtin xargs watch xvfb-run setsid cross-env "
    "dotenv winpty caffeinate"
)
RUNNERS = {
    "uv": "run",
    "poetry": "run",
    "conda": "run",
    "bundle": "exec",
    "npm": "exec dlx x",
    "mise": "exec x",
    "nvm": "exec",
    "direnv": "exec",
}
HELD = {
    name: hold
    for hold, names in {
        Hold.ESCALATES: "sudo doas pkexec su runas runuser gosu chown chgrp setfacl setcap usermod useradd "
        "passwd visudo chroot nsenter takeown icacls crontab mount",
        Hold.DESTROYS: "shred srm wipefs mkfs dd truncate kill pkill killall fuser taskkill stop-process "
        "dropdb dropuser pg_restore mongorestore shutdown reboot",
        Hold.SENDS_DATA: "scp sftp ftp rsync rclone ssh nc ncat netcat socat telnet sendmail mail ngrok "
        "twine",
        Hold.SKIPS_CHECK: "ufw iptables setenforce set-executionpolicy",
        Hold.FETCHES_CODE: "iex invoke-expression",
    }.items()
    for name in names.split()
}

_READS, _PREPARES, _RECORDS = Act.READS, Act.PREPARES, Act.RECORDS
# By program, the subcommands that need no closer look. A + joins the words of one subcommand.
_SUBCOMMANDS: dict[str, dict[Act | Hold, str]] = {
    "git": {
        _READS: "status log diff show grep blame ls-files ls-tree ls-remote rev-parse rev-list cat-file "
        "describe shortlog merge-base merge-tree show-ref for-each-ref check-ignore diff-tree "
        "name-rev count-objects symbolic-ref range-diff cherry fsck stash+list stash+show "
        "worktree+list remote+show remote+get-url submodule+status",
        _PREPARES: "fetch submodule+update submodule+init lfs+pull lfs+install",
        _RECORDS: "add commit switch checkout branch tag pull merge rebase cherry-pick mv init worktree+add "
        "stash+pop stash+apply",
        Hold.CHANGES: "push config remote",
        Hold.DESTROYS: "stash clean reset restore rm gc filter-branch filter-repo update-ref",
    },
    "gh": {_READS: "auth+status", _RECORDS: "pr+checkout", Hold.READS_SECRETS: "auth+token"},
    "npm": {_READS: "ls list view info why outdated audit root bin config+get", _PREPARES: "ci rebuild pack"},
    "pip": {_READS: "list show freeze check config+list"},
    "uv": {_READS: "tree pip+list pip+show pip+freeze python+list", _PREPARES: "sync lock venv build"},
    "poetry": {_PREPARES: "sync lock shell build check env+use env+activate env+info"},
    "conda": {_PREPARES: "activate deactivate env+create env+list"},
    "nvm": {_PREPARES: "use install shell local current versions init env"},
    "corepack": {_PREPARES: "enable prepare install"},
    "direnv": {_PREPARES: "export hook"},
    "mise": {_READS: "tasks ls current", _PREPARES: "activate env"},
    "go": {_READS: "doc env list", _PREPARES: "build test vet fmt generate mod work tool clean"},
    "cargo": {_READS: "tree metadata", _PREPARES: "build test check clippy fmt doc bench nextest fetch"},
    "dotnet": {_PREPARES: "build test restore format run"},
    "swift": {_PREPARES: "build test run"},
    "deno": {_PREPARES: "test check lint fmt"},
    "docker": {
        _READS: "ps images logs inspect info version port stats image+ls volume+ls network+ls compose+ps "
        "compose+logs compose+config compose+version",
        _PREPARES: "build start compose+up compose+start compose+build compose+pull compose+restart",
    },
    "kubectl": {
        _READS: "api-resources cluster-info config+current-context config+get-contexts auth+can-i "
        "rollout+status"
    },
    "helm": {_PREPARES: "template lint dependency"},
    "terraform": {_PREPARES: "init validate plan fmt", _READS: "output"},
    "aws": {_READS: "sts+get-caller-identity", _PREPARES: "sso+login"},
    "pg_ctl": {_PREPARES: "start init initdb"},
    "pg_ctlcluster": {},
    "redis-cli": {_READS: "keys scan ttl type hget hgetall lrange llen smembers exists dbsize"},
    "pre-commit": {_PREPARES: "run install"},
    "prisma": {_PREPARES: "generate validate format migrate+dev migrate+deploy migrate+status"},
    "alembic": {_READS: "current heads", _PREPARES: "upgrade"},
    "rails": {_READS: "routes", _PREPARES: "test server db:migrate db:create db:prepare assets:precompile"},
    "artisan": {_READS: "route:list migrate:status", _PREPARES: "test serve migrate"},
    "flask": {_READS: "routes", _PREPARES: "run db+upgrade"},
    "colima": {_PREPARES: "start"},
    "minikube": {_PREPARES: "start"},
    "supabase": {_PREPARES: "start"},
    **{
        name: {}
        for name in ("gcloud", "az", "gsutil", "bq", "apt", "brew", "gem", "bundle", "composer", "systemctl")
    },
}
SUBCOMMANDS = {
    program: {tuple(name.split("+")): kind for kind, names in kinds.items() for name in names.split()}
    for program, kinds in _SUBCOMMANDS.items()
}
INSTALLERS = vocabulary("npm pip uv poetry conda apt brew gem bundle composer cargo go mise")

KNOWN = frozenset(
    {*SAME_AS, *SAME_AS.values(), *READERS, *BUILDERS, *SQL_CLIENTS, *WRAPPERS, *HELD, *SUBCOMMANDS}
    | vocabulary("curl wget chmod ln tee tar unzip eval export php ruby perl java docker-compose")
)
