"""hardshim enable UNIT under real systemd: templates, umbrellas and a unit's own variables."""

import pytest

pytestmark = [pytest.mark.root, pytest.mark.long]

GUARDS = ["libraf.so", "libraceguard-lite.so"]
SLEEP = "Type=exec\nExecStart=/bin/sleep 1000\n"


def our_files(server):
    return server.sh("cd /etc/systemd/system; find . -name '*hardshim*' | sort").split()


@pytest.mark.parametrize("template_file", ["web@.service.d/a.conf", "web@.service.d/override.conf"])
def test_each_instance_is_guarded_and_keeps_its_own_preload(server, template_file):
    server.unit("web@.service", SLEEP)
    server.unit(template_file, "Environment=LD_PRELOAD=lib%i.so.6")
    server.unit("web@early.service.d/b.conf", "Environment=LD_PRELOAD=libdl.so.2")
    server.unit("web@late.service.d/p.conf", "Environment=LD_PRELOAD=librt.so.1")
    server.unit(r"web@a\x2db.service.d/p.conf", "Environment=")
    server.unit("web@c.service.d/p.conf", "Nice=1")
    names = "m", "early", "late", r"a\x2db", "c"
    server.sh("systemctl daemon-reload")
    own = {name: server.preloads(f"web@{name}") for name in names}
    assert own["late"] == ["librt.so.1"]
    server.sh("systemctl stop 'web@*'")

    assert server.run("enable", "web@").stderr == ""
    assert '"changed": true' not in server.run("enable", "web@", "--json").stdout
    for name in names:
        assert server.preloads(f"web@{name}") == own[name] + GUARDS
    server.run("disable", "web@")
    assert {name: server.preloads(f"web@{name}") for name in names} == own
    assert our_files(server) == []


def test_enabling_again_follows_the_units_own_preload(server):
    server.unit("app.service", SLEEP)
    server.sh("ln -s app.service /etc/systemd/system/alias.service")
    for file, line, own in [
        ("app.service.d/a.conf", r'Environment="A=1 2" LD_PRELOAD=\x6cibm.so.6', ["libm.so.6"]),
        ("alias.service.d/override.conf", "Environment=LD_PRELOAD=libdl.so.2", ["libdl.so.2"]),
        ("alias.service.d/override.conf", "", ["libm.so.6"]),
        ("app.service.d/a.conf", "", []),
    ]:
        server.unit(file, line)
        assert server.run("enable", "alias").stderr == ""
        assert server.preloads("app") == own + GUARDS
    assert our_files(server) == ["./app.service.d/hardshim.conf"]
    for inherited in "librt.so.1", "lib%n.so":
        server.sh(f"systemctl set-environment LD_PRELOAD={inherited}")
        server.run("enable", "app")
        assert server.preloads("app") == [inherited, *GUARDS]


def test_what_still_overrides_the_drop_in_is_named(server):
    server.unit("app.service", SLEEP)
    server.write("/etc/default/app", "A=1\r\n LD_PRELOAD=libm.so.6\r\n")
    server.write("/etc/default/harmless", "#LD_PRELOAD=a.so\n")
    for line, status, warning in [
        ("EnvironmentFile=-/etc/default/%p", 0, "/etc/default/app:2 overrides LD_PRELOAD"),
        ("Environment=LD_PRELOAD=libm.so.6", 1, "zzz.conf:2 overrides LD_PRELOAD"),
        ("UnsetEnvironment=A LD_PRELOAD", 0, "unsets LD_PRELOAD"),
        ("EnvironmentFile=/etc/default/harmless\nEnvironment=A=1", 0, None),
        ("EnvironmentFile=/etc/default/app\nEnvironmentFile=", 0, None),
    ]:
        server.unit("app.service.d/zzz.conf", line)
        errors = server.run("enable", "app", status=status).stderr
        assert warning in errors if warning else errors == ""
        assert (server.preloads("app") == GUARDS) == (warning is None)


def test_disabling_an_instance_tells_whether_it_stays_guarded(server):
    server.unit("web@.service", SLEEP)
    server.write("/etc/default/web", "LD_PRELOAD=libm.so.6\n")
    for name, line, stays in [
        ("plain", "Nice=1", True),
        ("own", "Environment=LD_PRELOAD=libm.so.6", False),
        ("file", "EnvironmentFile=/etc/default/web", False),
        ("unset", "UnsetEnvironment=LD_PRELOAD", False),
    ]:
        server.unit(f"web@{name}.service.d/override.conf", line)
        server.run("enable", "web@")
        server.run("disable", f"web@{name}", status=int(stays))
        assert (server.preloads(f"web@{name}") == GUARDS) == stays


@pytest.mark.parametrize("own", ["libm.so.6", ""])
def test_an_instance_that_stays_enabled_keeps_its_own_preload(server, own):
    server.unit("web@.service", f"{SLEEP}Environment=LD_PRELOAD=libdl.so.2")
    server.unit("web@a.service.d/early.conf", f"Environment=LD_PRELOAD={own}")
    server.run("enable", "web@")
    assert "through its template" in server.run("disable", "web@a", status=1).stderr
    assert server.preloads("web@a") == own.split() + GUARDS
    server.run("disable", "web@a", "web@")
    assert (server.preloads("web@a"), our_files(server)) == (own.split(), [])


def test_an_umbrella_of_plain_services(server):
    server.unit("all.service", "Type=oneshot\nExecStart=true\nRemainAfterExit=yes")
    for name in "one", "two":
        server.unit(f"{name}.service", f"{SLEEP}[Unit]\nPartOf=all.service")
    server.sh("systemctl start all one two")
    server.run("enable", "all")
    assert [server.preloads(name) for name in ("one", "two")] == [GUARDS, GUARDS]
    server.run("disable", "all")
    assert our_files(server) == []


def test_a_bad_name_changes_nothing(server):
    for name, cause in ("absent", "no unit"), ("absent@", "no unit"), ("rc", "is masked"):
        assert cause in server.run("enable", "apache2", name, status=2).stderr
    assert our_files(server) == []


def test_an_odd_prefix_stays_text(server):
    prefix = '/opt/%n"\\é'
    server.container.run("cp", "-a", "/opt/hs", prefix)
    server.unit("app.service", SLEEP)
    server.container.run(f"{prefix}/hardshim/{server.command.name}", "enable", "app")
    maps = server.sh("systemctl start app; cat /proc/$(systemctl show -P MainPID app)/environ")
    assert f"LD_PRELOAD={prefix}/libraf/libraf.so " in maps
