import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A server on loopback that keeps what is posted to it. */
export async function webhook() {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await json(request));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { posts, url: `http://127.0.0.1:${server.address().port}/hook` };
}
