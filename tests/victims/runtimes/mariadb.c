/* MariaDB Connector/C's non-blocking calls. The parked frames are the library's own: it waits for
 * the greeting of a server, which is a socket in the working directory that hangs up instead.
 */
#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "parked.h"

static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "socket"};

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    require(bind(server, (const struct sockaddr *)&address, sizeof address) == 0);
    require(listen(server, 1) == 0);

    MYSQL *client = mysql_init(NULL), *connected;
    require(client && mysql_options(client, MYSQL_OPT_NONBLOCK, NULL) == 0);
    int awaited =
        mysql_real_connect_start(&connected, client, NULL, "", "", NULL, 0, address.sun_path, 0);
    require(awaited & MYSQL_WAIT_READ);
    require(close(accept(server, NULL, NULL)) == 0);

    fork_if("beside");
    require(mysql_real_connect_cont(&connected, client, MYSQL_WAIT_READ) == 0);
    require(mysql_errno(client) == CR_SERVER_LOST);
    puts("returned");
}
