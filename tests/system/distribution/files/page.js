// Serves a page that stays unfinished until /release is fetched, so the browser can be inspected.
const page = `<body><script>
  document.body.append("answer " + 6 * 7);
  document.write("<img src=/hold>");
</script>`;
let held;
require("http").createServer((request, response) => {
  response.setHeader("Content-Type", "text/html");
  if (request.url === "/hold") {
    held = response;
    require("fs").writeFileSync("/tmp/page-held", "");
    return;
  }
  if (request.url === "/release") held.end();
  response.end(page);
}).listen(8081, "127.0.0.1");
