"""hardshim enable UNIT, where systemd is not running."""

import json
import stat

import pytest

from support.installed import Installed, installed

pytestmark = pytest.mark.root

ETC = "/etc/systemd/system"
VENDOR = "/usr/lib/systemd/system"
UNIT = f"{VENDOR}/my-app.service"
DROP_IN = f"{ETC}/my-app.service.d/hardshim.conf"


@pytest.fixture
def host():
    with installed() as host:
        host.write(UNIT, "[Service]\nExecStart=/bin/true\n")
        host.write("/etc/hardshim.conf", "")
        yield host


def warnings(result):
    """All but the one that every unit gets here."""
    return [line for line in result.stderr.splitlines() if "systemd is not running" not in line]


def preload(host, drop_in=DROP_IN):
    return host.read(drop_in).splitlines()[-1].removeprefix('Environment="LD_PRELOAD=')[:-1]


def test_enable_repeat_and_disable(host):
    assert "[Service]" in host.run("enable", "my-app", "--dry-run").stdout
    assert not list(host.path(ETC).iterdir())
    result = host.run("enable", "my-app", umask=0o077)
    assert "systemctl restart my-app.service" in result.stdout
    assert "parts of my-app.service were not checked" in result.stderr
    assert not warnings(result)
    assert host.read(DROP_IN).startswith("# hardshim drop-in, format 1\n")
    files = host.path(DROP_IN), host.path(DROP_IN).parent
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o644, 0o755]
    assert "already" in host.run("enable", "my-app.service").stdout
    assert preload(host) == f"{host.raf} {host.raceguard}"
    host.run("enable", "my-app", "--only", "raf")
    assert preload(host) == str(host.raf)
    assert "restart" in host.run("disable", "my-app").stdout
    assert not list(host.path(ETC).iterdir())
    assert "not enabled" in host.run("disable", "my-app").stdout


def test_enabling_again_changes_the_mode(host):
    plain = (
        "# hardshim drop-in, format 1\n"
        "# Written by 'hardshim enable'. Put your own settings in another file.\n"
        f'[Service]\nEnvironment="LD_PRELOAD={host.raf} {host.raceguard}"\n'
    )
    head = plain.replace("format 1", "format 2")
    audit = "Environment=RACEGUARD_MODE=audit\nEnvironment=HARDSHIM_QUIET=1\n"
    hardened = "Environment=RACEGUARD_LEVEL=hardened\n"
    host.write(DROP_IN, plain)
    for flags, text in [
        ("--audit", head + audit),
        ("", plain),
        ("--hardened", head + hardened),
        ("--hardened --audit", head + audit + hardened),
        ("", head + hardened),
        ("--audit --standard", head + audit),
    ]:
        assert text in host.run("enable", "my-app", "--dry-run", *flags.split()).stdout
        assert not warnings(host.run("enable", "my-app", *flags.split()))
        assert host.read(DROP_IN) == text
    host.run("disable", "my-app")
    assert not list(host.path(ETC).iterdir())
    for edited in plain + hardened, head + audit + "Nice=5\n":
        host.write(DROP_IN, edited)
        assert "edited" in host.run("enable", "my-app", status=2).stderr


def test_what_changes_a_units_mode_gets_a_warning(host):
    host.run("enable", "--system", "--audit")
    for flags in [], ["--hardened"]:
        errors = host.run("enable", "my-app", *flags).stderr
        assert "will only audit, because of /etc/hardshim.conf.d/00-enable.conf:3" in errors
    assert not warnings(host.run("enable", "my-app", "--audit"))
    assert not warnings(host.run("enable", "my-app", "--only", "raf"))
    host.write(f"{ETC}/my-app.service.d/z.conf", "[Service]\nEnvironment=RACEGUARD_MODE=deny\n")
    assert "z.conf:2 overrides RACEGUARD_MODE" in host.run("enable", "my-app", "--audit").stderr


def test_the_units_own_preload_is_kept(host):
    for lines, kept in [
        ("Environment=A=1 LD_PRELOAD=a.so:b.so", "a.so b.so "),
        (' Environment = A=1 \\\r\n# note\r\n "LD_PRELOAD=a.so b.so" \r', "a.so b.so "),
        (r"Environment=LD_PRELOAD='/%i/$LIB/\x61\"\u00e9'", r"/%i/$LIB/a\x22\xc3\xa9 "),
        ("Environment=LD_PRELOAD=/old/libraf.so:a.so", "a.so "),
        ("Environment=LD_PRELOAD=a.so\nEnvironment=", ""),
        ('Environment="A=x LD_PRELOAD=a.so"\n[Install]\nEnvironment=LD_PRELOAD=b.so', ""),
    ]:
        host.write(UNIT, f"\ufeff[Service]\n{lines}\n")
        host.run("enable", "my-app", "--only", "raf")
        assert preload(host) == f"{kept}{host.raf}"


def test_drop_ins_apply_in_systemds_order(host):
    host.path(f"{ETC}/alias.service").symlink_to(UNIT)
    for number, name in enumerate(
        [
            f"{ETC}/service.d/1.conf",
            f"{VENDOR}/my-.service.d/2.conf",
            f"{ETC}/my-app.service.d/2.conf",
            f"{VENDOR}/my-app.service.d/3.conf",
        ]
    ):
        host.write(name, f"[Service]\nEnvironment=LD_PRELOAD={number}.so\n")
        host.run("enable", "alias", "--only", "raf")
        assert preload(host) == f"{number}.so {host.raf}"
    host.run("disable", "alias")
    assert [file.name for file in host.path(DROP_IN).parent.iterdir()] == ["2.conf"]


def test_an_umbrella_stands_for_its_template(host):
    host.write(f"{VENDOR}/db.service", "[Service]\nType=oneshot\nExecStart=/bin/true\n")
    assert "runs no program" in host.run("enable", "db").stderr
    host.write(f"{VENDOR}/db@.service", "[Unit]\nPartOf=db.service\n[Service]\nExecStart=/bin/sh\n")
    assert not warnings(host.run("enable", "db"))
    assert [file.name for file in host.path(ETC).iterdir()] == ["db@.service.d"]
    host.run("disable", "db")
    assert not list(host.path(ETC).iterdir())


def test_json_tells_what_changed_for_each_name(host):
    def outcome(*words, status=0):
        result = json.loads(host.run(*words, "--json", status=status).stdout)
        assert (result["version"], result["failed"]) == (1, status != 0)
        each = {one["name"]: one["error"] or one["changed"] for one in result["results"]}
        return result["changed"], each

    host.write(f"{VENDOR}/b.service", "[Service]\nExecStart=/bin/true\n")
    assert outcome("enable", "b", "--dry-run") == (True, {"b": True})
    assert outcome("enable", "b") == (True, {"b": True})
    assert outcome("enable", "b", "my-app") == (True, {"b": False, "my-app": True})
    assert outcome("enable", "b", "my-app") == (False, {"b": False, "my-app": False})
    changed, each = outcome("disable", "b", "absent", status=2)
    assert (changed, each["b"], "no unit absent" in each["absent"]) == (False, False, True)
    assert outcome("disable", "b") == (True, {"b": True})
    assert outcome("disable", "b") == (False, {"b": False})
    assert outcome("disable", "--all") == (True, {"my-app.service": True})
    for words in ["enable"], ["enable", "--audit"], ["enable"], ["disable"]:
        assert [outcome(*words, "--system")[0] for _ in range(2)] == [True, False]


def test_services_whose_children_lose_the_preload_get_a_warning(host):
    for name in "cron", "ssh", "postfix@", "serial-getty@", "cron-report":
        host.write(f"{VENDOR}/{name}.service", "[Service]\n")
    host.path(f"{ETC}/remote.service").symlink_to(f"{VENDOR}/ssh.service")
    for name, lost in [
        ("cron", "jobs of cron.service"),
        ("remote", "logins of ssh.service"),
        ("serial-getty@", "logins of serial-getty@.service"),
        ("postfix@-", "helpers of postfix@-.service"),
    ]:
        errors = host.run("enable", name).stderr
        assert lost in errors
        assert "only 'hardshim enable --system' covers them" in errors
    assert not warnings(host.run("enable", "cron-report"))


def test_an_odd_prefix_stays_text(host):
    Installed(host.system, '/opt/%n"').run("enable", "my-app", "--only", "raf")
    assert preload(host) == r"/opt/%%n\x22/libraf/libraf.so"


def test_templates_and_instances(host):
    host.write(f"{VENDOR}/t@.service", "[Service]\nEnvironment=LD_PRELOAD=%i.so\n")
    assert "restart 't@*.service'" in host.run("enable", "t@").stdout
    host.run("enable", "t@one", "--only", "raf")
    assert preload(host, f"{ETC}/t@one.service.d/hardshim.conf") == f"%i.so {host.raf}"
    assert "through its template" in host.run("disable", "t@one", status=1).stderr
    host.run("disable", "t@")
    assert not list(host.path(ETC).iterdir())


def test_an_instance_stays_enabled_only_if_its_template_reaches_it(host):
    host.write(f"{VENDOR}/t@.service", "[Service]\n")
    host.run("enable", "t@")
    for number, (file, line, stays) in enumerate(
        [
            ("override.conf", "Nice=1", True),
            ("early.conf", "Environment=LD_PRELOAD=a.so", True),
            ("override.conf", f"Environment=LD_PRELOAD={host.raf}", True),
            ("override.conf", "Environment=LD_PRELOAD=a.so", False),
            ("override.conf", "Environment=", False),
            ("hardshim.conf", "", False),
        ]
    ):
        host.write(f"{ETC}/t@{number}.service.d/{file}", f"[Service]\n{line}\n")
        if file != "hardshim.conf":
            host.run("enable", f"t@{number}")
        for flags in ["--dry-run"], []:
            done = host.run("disable", f"t@{number}", *flags, status=int(stays))
            assert ("stays enabled" in done.stderr) == stays
            assert ("its own files override" in done.stdout) != stays


def test_a_bad_name_changes_nothing(host):
    host.path(f"{VENDOR}/masked.service").symlink_to("/dev/null")
    names = dict.fromkeys(["", "../a", "a b", "a\nb", "@a", "a*", "a" * 300], "not a unit name")
    names |= {"absent": "no unit absent.service", "masked": "masked;", "a.socket": "not a service"}
    for name, cause in names.items():
        assert cause in host.run("enable", "my-app", name, status=2).stderr
    assert not list(host.path(ETC).iterdir())
    assert "no unit" in host.run("disable", "absent", status=2).stderr


def test_other_peoples_text_is_not_lost(host):
    host.run("enable", "my-app")
    ours = host.read(DROP_IN)
    for text, status in ("[Service]\n", 0), (ours.replace("format 1", "format 4"), 1):
        host.write(DROP_IN, text)
        host.run("enable", "my-app", status=2)
        assert "left alone" in host.run("disable", "--all", status=status).stderr
        assert host.read(DROP_IN) == text
    host.write(DROP_IN, ours + "Nice=5\n")
    assert "edited" in host.run("enable", "my-app", status=2).stderr
    host.run("disable", "--all")
    assert (host.read(DROP_IN), host.read(f"{DROP_IN}.saved")) == (None, ours + "Nice=5\n")


def test_a_failed_reload_does_not_block_removal(host):
    host.path("/run/systemd/system").mkdir(parents=True)
    host.path("/usr/local/sbin/systemctl").symlink_to("/bin/false")
    assert "daemon-reload" in host.run("enable", "my-app", status=1).stderr
    assert "daemon-reload" in host.run("disable", "--all").stderr
    assert host.read(DROP_IN) is None


def test_sigkill_leaves_a_whole_drop_in_or_none(host):
    host.run("enable", "my-app")
    whole = host.read(DROP_IN)
    host.run("disable", "--all")
    seen = set()
    for killed in host.kill_at_each_change("enable", "my-app"):
        if killed:
            seen.add(host.read(DROP_IN))
        host.run("disable", "--all")
        assert not list(host.path(ETC).glob("*/*"))
    assert seen == {None, whole}
