// Copies its own memory map through a temp file and a child process.
const fs = require("fs");
const directory = fs.mkdtempSync("/tmp/work-");
const copy = `${directory}/maps`;
fs.promises.writeFile(copy, fs.readFileSync("/proc/self/maps")).then(() => {
  require("child_process").execFileSync("cat", [copy], { stdio: "inherit" });
  fs.rmSync(directory, { recursive: true });
});
