"""The README's commands, as written, typed by an ordinary user on a booted Debian."""

import re

import pytest

from support.build import SOURCE
from support.chroot import Chroot, root_file_system
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

README = (SOURCE / "README.md").read_text()
INSTALL, GUARD_A_SERVICE, *_ = re.findall(r"```sh\n(.*?)```", README, re.S)
JOBS = re.findall(r"`((?:sudo )?hardshim .*?)`", README.split("\n## Jobs\n")[1].split("\n## ")[0])

# What the table's commands name. The system has only loopback, so example.org is its own Apache.
SUBJECTS = r"""
printf 'Listen 127.0.0.1:%s\n' 80 443 | sudo tee /etc/apache2/ports.conf
echo '127.0.0.1 example.org' | sudo tee -a /etc/hosts
sudo systemctl start apache2
sudo install -m 4755 /usr/bin/id /usr/local/bin/legacy-tool
sudo install -d -o admin -g admin /opt /opt/app
ln -s /etc ~/unfair
mkdir ~/app
cargo init --vcs none --name job
printf 'install:\n\ttouch /opt/app/installed\n' >Makefile
script() { printf '#!/bin/bash\n%s\n' "$2" >"$1"; chmod +x "$1"; }
script my-script 'date >/tmp/report.$$; rm /tmp/report.$$'
script nightly-job.sh 'echo "$LD_PRELOAD" >preloaded; sudo touch ~/unfair/planted'
script tool 'exec 3<>/dev/tcp/example.org/443 && touch connected'
script install.sh 'touch ~/installed'
"""

# The kernel gives a jail its /proc only if a whole one is mounted. No path leads to this one, so
# the machine's sysctls stay read-only.
WHOLE_PROC = "mkdir /mnt/proc; mount -t proc none /mnt/proc; mount -t tmpfs -o ro none /mnt"

# For each command: its exit status, and a check that fails before it and passes after it.
# The command's output is in ~/output.
RESULTS = {
    "sudo hardshim enable --audit apache2": (0, "sudo hardshim status | grep 'apache2.*audit'"),
    "sudo hardshim enable apache2": (
        0,
        "sudo systemctl restart apache2; sudo hardshim status --enforcing apache2",
    ),
    "sudo hardshim wrap /usr/local/bin/legacy-tool": (0, "sudo hardshim status legacy-tool"),
    "sudo hardshim enable --audit --system": (0, "grep libraf /proc/self/maps"),
    "hardshim race -- ./my-script": (1, "grep '^exposed: /tmp/report' ~/output"),
    "hardshim run -- ./nightly-job.sh": (0, "grep libraf preloaded | grep libraceguard"),
    "sudo hardshim scan": (1, "grep /home/admin/unfair ~/output"),
    "sudo hardshim events": (0, "grep /home/admin/unfair ~/output"),
    "sudo hardshim disable --all": (0, "! grep libraf /proc/self/maps"),
    "sudo hardshim unwrap --all": (0, "cmp /usr/bin/id /usr/local/bin/legacy-tool"),
    "hardshim jail --project --connect example.org:443 -- ./tool": (0, "test -e connected"),
    "hardshim jail --project --learn -- cargo build": (0, "target/debug/job"),
    "hardshim txn /opt/app -- make install": (0, "test -e /opt/app/installed"),
    "hardshim txn --undo /opt/app": (0, "test ! -e /opt/app/installed"),
    'hardshim txn --ask ~/app -- hardshim jail --rw ~/app --env HOME="$HOME/app" -- ./install.sh': (
        0,
        "test -e ~/app/installed",
    ),
}


@pytest.fixture(scope="module")
def admin(source):
    """Runs a script as a user who has sudo, and has followed the README to install hardshim."""
    listed = re.search(r"apt-get install (.*?)#", INSTALL, re.S)[1].replace("\\", "").split()
    with Chroot(root_file_system([*listed, "apache2", "cargo", "sudo", "systemd"])) as system:
        system.sh("useradd -m admin; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin")
        system.put(source, "/home/admin")
        system.sh("mkdir /home/admin/work; chown -R admin: /home/admin")
        system.sh(f"cd ~/hardshim\n{INSTALL}", user="admin", timeout=900)
        with booted(system) as container:
            container.run("sh", "-ec", WHOLE_PROC)
            login = "runuser", "--login", "admin", "--command"
            yield lambda script, status=0: container.run(
                *login, f"set -e; cd ~/work\n{script}", status=status
            )


def test_the_first_screen_and_the_table_of_jobs(admin):
    assert sorted(JOBS) == sorted(RESULTS)
    admin(SUBJECTS)
    admin("sudo hardshim status apache2", status=1)
    admin(GUARD_A_SERVICE)
    admin("sudo hardshim disable apache2")
    for command in JOBS:
        status, check = RESULTS[command]
        admin(f": >~/output; ! ({check})")
        admin(f"echo y | {command} >~/output 2>&1 || {{ s=$?; cat ~/output; exit $s; }}", status)
        admin(check)
