import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { digestOf } from "../../src/domain/digest.ts";
import { openRemoteStore } from "../../src/store/remote.ts";

// Amazon answers AccessDenied for a missing object when the caller may not list the bucket.
test.each([
  ["AccessDenied", { code: "damaged-evidence", message: expect.stringContaining("is missing") }],
  ["SignatureDoesNotMatch", { code: "bad-store", message: expect.stringContaining("403 SignatureDoesNotMatch") }],
])("a 403 with %s for an object is told from the other", async (code, error) => {
  const server = createServer((_, response) => response.writeHead(403).end(`<Error><Code>${code}</Code></Error>`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const store = await openRemoteStore("s3://trials/evolve", {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "secret",
  });
  await expect(store.get(digestOf("absent"))).rejects.toMatchObject(error);
  await expect(store.put("text")).rejects.toMatchObject({ code: "bad-store" });
});
