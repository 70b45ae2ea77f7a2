// Imports nothing of vitest, so that benchmarks can start servers too. Each listens on loopback alone.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { execa } from "execa";

const script = async (name, ...args) =>
  (await execa("sh", [join(import.meta.dirname, "../../scripts", name), ...args])).stdout;

/** Waits until `look` gives something. */
export async function until(look, seconds = 100, everyMs = 50) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await setTimeout(everyMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Still waiting after ${seconds} s for ${look}`);
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** A program in the background, with all that it has printed. */
export function background(file, args, { env = {}, cwd } = {}) {
  const clean = { env: { PATH: process.env.PATH, ...env }, extendEnv: false };
  const child = execa(file, args, { cwd, ...clean, reject: false, forceKillAfterDelay: false });
  let ended: string;
  const program = {
    pid: child.pid,
    output: "",
    exited: child.then((result) => {
      ended = result.shortMessage ?? `${file} ended`;
      return result;
    }),
    signal: (name) => child.kill(name),
    stop(name = "SIGKILL") {
      child.kill(name);
      return program.exited;
    },
    says: (pattern, seconds) =>
      until(() => {
        if (pattern.test(program.output)) return true;
        if (ended) throw new Error(`${ended}, without saying ${pattern}:\n${program.output}`);
      }, seconds),
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      program.output += chunk;
    });
  }
  return program;
}

/** With `tls`, clients must trust the certificate at `authority`. */
export async function startRedis(folder, { password = "", tls = false, persistent = false } = {}) {
  await script("system-packages.sh", "redis-server:redis-server", "openssl:openssl");
  const [port] = await freePorts(1);
  const [authority, key] = [join(folder, "redis.crt"), join(folder, "redis.key")];
  if (tls) {
    const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
    await execa("openssl", [
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      ...subject,
      "-keyout",
      key,
      "-out",
      authority,
    ]);
  }
  const secured = {
    port: 0,
    "tls-port": port,
    "tls-cert-file": authority,
    "tls-key-file": key,
    "tls-auth-clients": "no",
  };
  const settings = {
    ...{ bind: "127.0.0.1", dir: folder, save: "", appendonly: persistent ? "yes" : "no", requirepass: password },
    ...(tls ? secured : { port }),
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  let server: ReturnType<typeof background>;
  const redis = {
    url: `${tls ? "rediss" : "redis"}://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${port}`,
    authority,
    async start() {
      server = background("redis-server", args);
      await server.says(/Ready to accept connections/);
    },
    stop: () => server.stop(),
  };
  await redis.start();
  return redis;
}

/** SeaweedFS with one bucket. It checks signatures. */
export async function startS3(folder) {
  const weed = await script("conda-package.sh", "weed", "seaweedfs");
  const ports = await freePorts(8);
  const [accessKeyId, secretAccessKey] = ["test-access-id", "test-secret-for-the-bucket"];
  const credentials = [{ accessKey: accessKeyId, secretKey: secretAccessKey }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write"] }];
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  const listeners = ["s3", "master", "volume", "filer"].flatMap((part, at) => [
    `-${part}.port=${ports[at]}`,
    `-${part}.port.grpc=${ports[at + 4]}`,
  ]);
  const local = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"];
  const args = ["server", `-dir=${folder}`, "-s3", "-s3.config=s3.json", "-master.volumeSizeLimitMB=64"];
  const server = background(weed, [...args, ...local, ...listeners], { cwd: folder, env: { HOME: folder } });
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const client = new AwsClient({ accessKeyId, secretAccessKey, service: "s3", region: "us-east-1", retries: 0 });
  const put = (path, body) => client.fetch(`${endpoint}/trials${path}`, { method: "PUT", body });
  try {
    await server.says(/Start Seaweed S3 API Server/);
    await until(() =>
      put("").then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    await until(() => put("/ready", "ready").then(({ ok }) => ok));
  } catch (error) {
    await server.stop();
    throw error;
  }
  return {
    address: "s3://trials/evolve",
    env: { AWS_ENDPOINT_URL: endpoint, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey },
    put,
    stop: () => server.stop(),
  };
}
