const fs = require("fs");
for (const name of ["one", "two", "three", "four", "five", "six", "seven"])
  fs.writeFile(`tmp/${name}.${process.pid}`, "x", () => {});
