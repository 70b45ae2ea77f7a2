import { statSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { globSync } from "tinyglobby";
import type { NewFile } from "../../corpus/write.ts";
import type { Environment } from "../../domain/environment.ts";
import { isInside, WORKSPACE } from "../../domain/paths.ts";
import { readProse } from "./front-matter.ts";
import { copyIfThere, copyOf, exists, pathIn } from "./importer.ts";

interface Wanted {
  image: string | undefined;
  workdir: string | undefined;
  images: boolean | undefined;
  prompt: string;
}

interface Start {
  /** The image's folder that becomes the workspace. */
  workdir: string;
  inContainer: boolean;
  environment: Environment;
  files: NewFile[];
  lost: string[];
}

const DOCKERFILE = "environment/Dockerfile";
const COPIES_SKILLS = /^COPY +(--\S+ +)*(\.\/)?skills\b.*[^\\\n]$\n?/gim;
const STOCK_IMAGE = /^FROM (ubuntu|debian|alpine|python|node)(:\S+)?$/i;
const NEEDS_NO_BUILD = /^(WORKDIR|COPY(?! --from)|CMD|LABEL|RUN mkdir [^&;|]*$)/i;
const USUAL_FOLDERS = /(?<![\w./])\/(?:app|root|data|outputs?|home\/\w+)(?=\/)/g;
const ABSOLUTE_PATH = /(?<![\w./:~})*])\/[\w-]+(?:\/[\w.-]+)*/g;
const TOP_FOLDERS = "app data etc home mnt opt output outputs root srv tmp usr var".split(" ");

/** A Harbor task's start state. Only the workspace passes from the agent to the checks, so the work moves there. */
export async function startOf(folder: string, wanted: Wanted): Promise<Start> {
  const built = exists(join(folder, DOCKERFILE));
  const text = built ? await readProse(pathIn(folder, DOCKERFILE)) : "";
  const steps = text
    .replace(/\\\n/g, " ")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => /^[^#]/.test(line));
  const copies = copiesOf(steps);
  const named = wanted.prompt.match(USUAL_FOLDERS) ?? [];
  const chosen = [wanted.workdir, copies.workdir, ...named, "/app"].find((path) => path && path !== "/");
  const workdir = posix.resolve("/", chosen ?? "");
  const isPlain = !wanted.image && steps.every((step) => STOCK_IMAGE.test(step) || NEEDS_NO_BUILD.test(step));
  const inContainer = (built || Boolean(wanted.image)) && (wanted.images ?? !isPlain);
  const lost = [
    ...(inContainer || workdir === "/workspace"
      ? []
      : [`${workdir} became /workspace, in the prompt and the scripts.`]),
    ...(namesOutside(wanted.prompt, workdir, text)
      ? [`The prompt names a folder outside ${workdir}. Checks see nothing written there.`]
      : []),
    ...(globSync("environment/*compose.{yaml,yml}", { cwd: folder }).length > 0
      ? ["Compose services are left out."]
      : []),
  ];

  if (!inContainer) {
    const files = copies.list.flatMap((copy) => copied(join(folder, "environment"), copy, workdir));
    const note =
      "No image is built: tasks use the sandbox's tools, and the files that COPY puts in the working folder.";
    return { workdir, inContainer, environment: {}, files, lost: [...lost, ...(built || wanted.image ? [note] : [])] };
  }
  if (!built && !wanted.workdir) return { workdir, inContainer, environment: { image: wanted.image }, files: [], lost };
  // A container has its workspace at WORKDIR. Skills are the arm's to supply.
  const recipe = built ? text.replace(COPIES_SKILLS, "") : `FROM ${wanted.image}`;
  const content = `${recipe.trimEnd()}\n${copies.workdir === workdir ? "" : `WORKDIR ${workdir}\n`}`;
  const files = [...copyIfThere(folder, "environment", "environment"), { path: DOCKERFILE, content }];
  return { workdir, inContainer, environment: { dockerfile: DOCKERFILE }, files, lost };
}

/** A path in a prompt is a place on disk, and no URL, if it starts with a usual folder or one that the image names. */
function namesOutside(prompt: string, workdir: string, dockerfile: string): boolean {
  const topOf = (path: string) => path.split("/")[1] ?? "";
  const tops = new Set([...TOP_FOLDERS, ...(dockerfile.match(ABSOLUTE_PATH) ?? []).map(topOf)]);
  const paths = relocator(workdir)(prompt).match(ABSOLUTE_PATH) ?? [];
  return paths.some((path) => tops.has(topOf(path)) && !isInside(WORKSPACE, path));
}

interface Copy {
  source: string;
  target: string;
  intoFolder: boolean;
}

function copiesOf(steps: string[]): { workdir: string; list: Copy[] } {
  let workdir = "/";
  const list: Copy[] = [];
  for (const step of steps) {
    const [verb = "", ...words] = (step.match(/"[^"]*"|[^\s,[\]]+/g) ?? []).map((word) => word.replaceAll('"', ""));
    const sources = words.filter((word) => !word.startsWith("--"));
    const last = sources.pop() ?? "";
    if (/^WORKDIR$/i.test(verb)) workdir = posix.resolve(workdir, last);
    if (!/^COPY$/i.test(verb) || /--from|<</.test(step)) continue;
    const target = posix.resolve(workdir, last);
    list.push(...sources.map((source) => ({ source, target, intoFolder: last.endsWith("/") || target === workdir })));
  }
  return { workdir, list };
}

function copied(context: string, { source, target, intoFolder }: Copy, workdir: string): NewFile[] {
  const sources = /[*?]/.test(source) ? globSync(source, { cwd: context, onlyFiles: false }) : [source];
  return sources.flatMap((path) => {
    const to = intoFolder && statSync(pathIn(context, path)).isFile() ? posix.join(target, basename(path)) : target;
    if (!isInside(workdir, to) || /^(\.\/)?skills\b/.test(path)) return [];
    return copyOf(context, path, posix.join("workspace", posix.relative(workdir, to)));
  });
}

/** Rewrites the absolute paths that Harbor provides. */
export function relocator(workdir: string): (text: string) => string {
  const places = new Map([
    ["/tests", "/workspace/.verifier"],
    ["/verifier", "/workspace/.verifier"],
    ["/solution", "/tmp/solution"],
    ["/oracle", "/tmp/solution"],
    ["/logs/verifier", "/tmp/logs/verifier"],
    ["/logs/agent", "/tmp/logs/agent"],
    ["/logs/artifacts", "/tmp/logs/artifacts"],
    [workdir, "/workspace"],
  ]);
  const any = [...places.keys()].map((path) => path.replace(/[^\w/]/g, "\\$&")).join("|");
  // Tools install themselves under /root/.local and the like, which stay where they are.
  const place = new RegExp(`(?<![\\w./~})*])(?!/root/\\.)(?:${any})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(place, (path) => places.get(path) ?? path);
}
