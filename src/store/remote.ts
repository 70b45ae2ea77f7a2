import { resolve } from "node:path";
import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import type { Digest } from "../domain/digest.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { type BlobBackend, type Blobs, contentStore, folderBackend } from "./blobs.ts";

/** The store may answer later. Any other error of the store is final. */
export class StoreUnreachable extends UserError {}

const MOST_TRANSFERS = 16;
const PAUSES_MS = [200, 1000, 4000];
const ADDRESS = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:\/[\w-][\w.-]*)*)\/?$/;

/** The store that a driver and its workers share. `address` is s3://bucket/prefix, or a folder. */
export async function openRemoteStore(address: string, env: Host["env"]): Promise<Blobs> {
  const backend = /^\w+:\/\//.test(address) ? await s3Backend(address, env) : folderBackend(resolve(address));
  const limit = pLimit(MOST_TRANSFERS);
  const hint =
    "Delete it if it is damaged. The driver's --store must be one that every machine can read: s3://bucket/prefix with the right to GetObject, or a shared folder.";
  return contentStore(backend, hint, (work) => limit(() => retried(backend.address, work)));
}

/** A backend throws a `UserError` where trying again cannot help. */
async function retried<T>(address: string, work: () => Promise<T>, attempt = 0): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (attempt < PAUSES_MS.length)
      return setTimeout(PAUSES_MS[attempt]).then(() => retried(address, work, attempt + 1));
    throw new StoreUnreachable({
      code: "store-unreachable",
      message: `Could not use the store ${address}: ${messageOf((error as Error).cause ?? error)}.`,
      hint: "Check its address, and that this machine can read and write it.",
    });
  }
}

/** The endpoint and the credentials are this machine's own, so no address can lead them elsewhere. */
async function s3Backend(address: string, env: Host["env"]): Promise<BlobBackend> {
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
  const { AwsClient } = await import("aws4fetch");
  const sessionToken = env.AWS_SESSION_TOKEN || undefined;
  const client = new AwsClient({ accessKeyId, secretAccessKey, sessionToken, region, service: "s3", retries: 0 });

  async function call(method: string, key: string, body?: Blob, digest?: Digest): Promise<Response> {
    // With this header the server refuses an upload that was damaged on its way.
    const headers = digest ? { "x-amz-content-sha256": digest } : undefined;
    const response = await client.fetch(`${base}/${key}`, { method, body, headers, redirect: "manual" });
    if (response.status >= 500 || response.status === 429) throw new Error(describe(await complaintOf(response)));
    return response;
  }
  const refused = (complaint: Complaint): UserError =>
    refusal(
      `The store ${address} refused a request: ${describe(complaint)}.`,
      "Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_REGION and the credentials, which need GetObject and PutObject.",
    );
  return {
    address: `s3://${bucket}${prefix}`,
    has: async (key) => (await call("HEAD", key)).ok,
    async write(key, content, digest) {
      const response = await call("PUT", key, content, digest);
      if (!response.ok) throw refused(await complaintOf(response));
    },
    async read(key) {
      const response = await call("GET", key);
      if (response.ok) return Readable.from(response.body ?? []);
      const complaint = await complaintOf(response);
      // Without the right to list the bucket, a missing object is AccessDenied. Bad credentials have other codes.
      if (complaint.status === 404 || complaint.code === "AccessDenied") return undefined;
      throw refused(complaint);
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

interface Complaint {
  status: number;
  code: string;
}

async function complaintOf(response: Response): Promise<Complaint> {
  return { status: response.status, code: /<Code>(\w+)</.exec(await response.text())?.[1] ?? response.statusText };
}

const describe = ({ status, code }: Complaint): string => `${status} ${code}`;

const refusal = (message: string, hint: string): UserError => new UserError({ code: "bad-store", message, hint });
