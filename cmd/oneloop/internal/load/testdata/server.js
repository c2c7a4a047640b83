// /blocking?ms= sleeps on the event loop, and /fixed?ms= awaits a timer.
// It prints its port, and exits when standard input closes.
const http = require("node:http");

const server = http.createServer((req, res) => {
  const url = new URL(req.url, "http://server");
  const ms = Number(url.searchParams.get("ms"));
  if (url.pathname === "/blocking") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  if (url.pathname === "/fixed") setTimeout(() => res.end("ok"), ms);
  else res.end("ok");
});
server.listen(0, "127.0.0.1", () => process.stdout.write(`${server.address().port}\n`));
process.stdin.on("end", () => process.exit()).resume();
