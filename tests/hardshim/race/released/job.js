const fs = require("fs");
fs.writeFileSync("tmp/marker." + process.pid, "x");
