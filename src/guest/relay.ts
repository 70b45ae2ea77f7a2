// Joins a loopback port in the sandbox to the gateway's socket. It holds no secret and enforces nothing.
import { closeSync, openSync, writeSync } from "node:fs";
import { connect, createServer } from "node:net";

const [socket = "", address = ""] = process.argv.slice(2);

// An agent's `pkill node` is meant for its own servers.
process.title = "evolve-relay";

const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
  const gateway = connect({ path: socket, allowHalfOpen: true });
  client.on("error", () => gateway.destroy());
  gateway.on("error", () => client.destroy());
  client.pipe(gateway).pipe(client);
});

if (address === "stdin") server.listen({ fd: 0 });
else server.listen(Number(address), "127.0.0.1", announce);

/** The launcher reads stdout to its end, and then starts the program. */
function announce(): void {
  writeSync(1, String((server.address() as { port: number }).port));
  closeSync(1);
  // libuv aborts if a connection is later given descriptor 1.
  openSync("/dev/null", "w");
}
