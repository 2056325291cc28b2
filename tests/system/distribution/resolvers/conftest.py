"""Programs that resolve links themselves, in a Debian system that has the guards everywhere."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.chroot import Chroot, root_file_system
from support.daemons import daemon
from support.distribution import Distribution
from support.witness import witnesses

PACKAGES = """ansible-core apache2-bin borgbackup composer curl libapache2-mod-php nginx php-cli
    php-fpm python3-venv rsync""".split()
NGINX = ["nginx", "-c", "/srv/files/nginx.conf"], 8080
FPM = "exec /usr/sbin/php-fpm* --allow-to-run-as-root --fpm-config /srv/files/php-fpm.conf"
APACHE = "exec apache2 -DFOREGROUND -f /srv/files/apache.conf"
# Apache refuses to serve as root.
SERVERS = {
    "php-fpm as root": [(["env", "ACCOUNT=root", "sh", "-c", FPM], 9000), NGINX],
    "php-fpm": [(["env", "ACCOUNT=www-data", "sh", "-c", FPM], 9000), NGINX],
    "mod_php": [(["sh", "-c", f"MOD_PHP=$(echo /usr/lib/apache2/modules/libphp*) {APACHE}"], 8080)],
}


@pytest.fixture(scope="module")
def machine():
    with Chroot(root_file_system(PACKAGES)) as system, witnesses(system) as (syslog, exits):
        machine = Distribution(system, PACKAGES, syslog, exits)
        system.sh('chmod -R a+rX "$1"', system.put(Path(__file__).with_name("files"), "/srv"))
        system.sh("useradd --create-home deploy; usermod --append --groups deploy www-data")
        yield machine


@pytest.fixture(params=SERVERS)
def server(request):
    return request.param


@pytest.fixture
def serving(system, server):
    """Serves /srv/app/current/public on port 8080, from one PHP process."""

    @contextmanager
    def serve():
        with ExitStack() as stack:
            for argv, port in SERVERS[server]:
                stack.enter_context(daemon(system, argv, port))
            yield

    return serve
