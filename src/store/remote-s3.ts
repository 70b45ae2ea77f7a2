import { Readable } from "node:stream";
import type { Digest } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { optional } from "./optional.ts";
import type { Shelf } from "./remote.ts";

const ADDRESS = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:\/[\w-][\w.-]*)*)\/?$/;

/** The endpoint and the credentials are this machine's own, so no address can lead them elsewhere. */
export async function openS3Shelf(address: string, env: Host["env"]): Promise<Shelf> {
  const [, bucket, prefix] = ADDRESS.exec(address) ?? [];
  if (!bucket) {
    throw refusal(
      "--store is neither a folder nor an address such as s3://bucket/prefix.",
      "Put credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server other than Amazon's in AWS_ENDPOINT_URL.",
    );
  }
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw refusal(`The store ${address} needs credentials.`, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  }
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
  const base = `${bucketUrl(bucket, region, env)}${prefix}`;
  const { AwsClient } = await optional("aws4fetch", "An s3:// store", import("aws4fetch"));
  const sessionToken = env.AWS_SESSION_TOKEN || undefined;
  const client = new AwsClient({ accessKeyId, secretAccessKey, sessionToken, region, service: "s3", retries: 0 });

  async function call(method: string, digest: Digest, body?: Blob): Promise<Response> {
    // With this header the server refuses an upload that was damaged on its way.
    const headers = body && { "x-amz-content-sha256": digest };
    const response = await client.fetch(`${base}/${digest}`, { method, body, headers, redirect: "manual" });
    if (response.status >= 500 || response.status === 429) throw new Error(await complaintOf(response));
    return response;
  }
  async function check(response: Response): Promise<void> {
    if (response.ok) return;
    throw refusal(
      `The store ${address} refused a request: ${await complaintOf(response)}.`,
      "Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION and the credentials, which need GetObject and PutObject.",
    );
  }
  return {
    address: `s3://${bucket}${prefix}`,
    // Without the right to list the bucket, a missing object is answered with 403.
    has: async (digest) => (await call("HEAD", digest)).ok,
    write: async (digest, content) => check(await call("PUT", digest, content)),
    async read(digest) {
      const response = await call("GET", digest);
      if (response.status === 404) return void (await response.body?.cancel());
      await check(response);
      return Readable.from(response.body ?? []);
    },
  };
}

function bucketUrl(bucket: string, region: string, env: Host["env"]): string {
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  if (endpoint && !/^https?:\/\/[^@]+$/.test(endpoint)) {
    throw refusal("AWS_ENDPOINT_URL is not a plain http or https URL.", "Give one such as https://s3.example.com.");
  }
  if (endpoint) return `${endpoint.replace(/\/+$/, "")}/${bucket}`;
  // Amazon's certificate does not cover a bucket's name that has dots.
  const amazon = `s3.${region}.amazonaws.com`;
  return bucket.includes(".") ? `https://${amazon}/${bucket}` : `https://${bucket}.${amazon}`;
}

async function complaintOf(response: Response): Promise<string> {
  return `${response.status} ${/<Code>(\w+)</.exec(await response.text())?.[1] ?? response.statusText}`;
}

const refusal = (message: string, hint: string): UserError => new UserError({ code: "bad-store", message, hint });
