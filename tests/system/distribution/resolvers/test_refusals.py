"""PHP and Ansible are refused where a shell is: through a user's link to a file out of reach."""

import pytest

pytestmark = [pytest.mark.root, pytest.mark.long]

# An account other than root distrusts links only in a directory that it shares.
PLANT = """
rm -rf /srv/app /srv/private
install -d -o "$1" -m 700 /srv/private
echo precious | install -o "$1" -m 600 /dev/stdin /srv/private/file
install -d -o deploy /srv/app /srv/app/current /srv/app/current/public
[ "$1" = root ] || chmod 777 /srv/app
runuser -u deploy -- ln -s /srv/private/file /srv/app/file
runuser -u deploy -- ln -s ../private /srv/app/folder
"""
STATE = "cd /srv/private; stat -c '%n %U %a %Y' *; cat * 2>&1 || true"
NAMES = ["/srv/app/file", "/srv/app/folder/file"]

PHP = {
    "write": 'file_put_contents($name, "overwritten");',
    "append": 'fwrite(fopen($name, "a"), "added");',
    "copy": 'copy("/etc/passwd", $name);',
    "log": 'error_log("added", 3, $name);',
    "chmod": "chmod(realpath($name), 0666);",
    "replace": 'rename(tempnam("/srv", "new"), realpath($name));',
}
ANSIBLE = {
    "file, mode": ("file", "path={} mode=666"),
    "file, owner": ("file", "path={} owner=deploy"),
    "lineinfile": ("lineinfile", "path={} line=added"),
    "copy": ("copy", "dest={} content=overwritten follow=true"),
}


@pytest.fixture(params=[False, True], ids=["control", "guarded"])
def guarded(request, system):
    if not request.param:
        system.sh("mv /etc/ld.so.preload /etc/ld.so.preload.off")
    yield request.param
    if not request.param:
        system.sh("mv /etc/ld.so.preload.off /etc/ld.so.preload")


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def plant(machine, system, guarded, name):
    """Returns the check to make after the work."""

    def plant_for(account):
        system.sh(PLANT, account)
        before = system.sh(STATE)

        def check():
            events, crashes = machine.trouble()
            found = {(event["event"], event["action"], event["link"]) for event in events}
            link = name.replace("folder/file", "folder")
            assert (system.sh(STATE) == before) == guarded
            assert found == ({("foreign-link", "deny", link)} if guarded else set())
            assert not crashes

        return check

    return plant_for


@pytest.mark.parametrize("account", ["root", "www-data"])
def test_a_shell(system, plant, name, account):
    check = plant(account)
    system.run(["sh", "-c", f"echo overwritten >{name}"], user=account)
    check()


@pytest.mark.parametrize("change", PHP)
def test_php(system, plant, name, change):
    check = plant("root")
    system.run(["php", "-r", f'$name = "{name}"; {PHP[change]}'])
    check()


def test_a_php_server(system, plant, name, server, serving):
    """Each page answers from PHP's cache of resolved names, long after that was filled."""
    check = plant("root" if "root" in server else "www-data")
    pages = system.path("/srv/app/current/public")
    for page, code in PHP.items():
        fill = "realpath($name); for ($n = 0; $n < 300; $n++) { clearstatcache(); is_dir('/'); }"
        (pages / f"{page}.php").write_text(f'<?php $name = "{name}"; {fill} {code}')
        (pages / f"{page}.php").chmod(0o644)
    with serving():
        for page in "write", "append", "chmod", "write":
            system.sh(f"curl -sS 127.0.0.1:8080/{page}.php")
    check()


@pytest.mark.parametrize("change", ANSIBLE)
def test_ansible(system, plant, name, change, guarded):
    check = plant("root")
    module, arguments = ANSIBLE[change]
    argv = ["ansible", "localhost", "-m", module, "-a", arguments.format(name)]
    result = system.run(argv, env={"LC_ALL": "C.UTF-8"}, input="", timeout=600)
    check()
    assert (result.returncode != 0) == guarded, result.stdout
