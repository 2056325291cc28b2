"""Runs the commands of the guides, in order, on a booted Debian."""

import re

import pytest

from support.build import SOURCE

pytestmark = [pytest.mark.root, pytest.mark.long]

PREPARE = """
ln -s {command} /usr/local/bin/hardshim
rm /etc/hardshim.conf
echo 'Listen 127.0.0.1:80' >/etc/apache2/ports.conf
systemctl start apache2 postgresql
"""


@pytest.mark.parametrize(
    "guide, subject", [("protect-a-server", "postgresql"), ("wrap-a-setuid-tool", "/usr/bin/chfn")]
)
def test_a_guide_guards_its_subject_and_undoes_that(server, guide, subject):
    text = (SOURCE / f"docs/{guide}.md").read_text()
    *steps, undo = re.findall(r"```sh\n(.*?)```", text, re.S)
    server.sh(PREPARE.format(command=server.command))
    server.run("status", subject, status=1)
    for step in steps:
        server.sh(f"PATH=$PATH:/usr/local/bin\n{step}")
    server.run("status", subject)
    server.sh(f"PATH=$PATH:/usr/local/bin\n{undo}")
    server.run("status", subject, status=1)
