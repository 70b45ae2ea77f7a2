/** A tag in quotes or backticks is being talked about. */
const TAG = /(?<![`'"])<\/?think>|<\/?think>(?![`'"])/;
const CODE_OR_REASONING =
  /(```[\s\S]*?```|[`'"]<think>(?:<\/think>)?[`'"]|`[^`\n]*`)|<think>[\s\S]*?<\/think>\s*|^[ \t]*<think>[\s\S]*/gm;

/**
 * A reply without the reasoning that local models write into it. A chat template may hold the opening tag, so a reply
 * that was `cutShort` before any tag may be all reasoning, and nothing is left of it.
 */
export function withoutReasoning(reply: string, { cutShort = false } = {}): string {
  const first = TAG.exec(reply);
  if (!first) return cutShort ? "" : reply;
  const rest = first[0] === "</think>" ? reply.slice(first.index + first[0].length) : reply;
  const answer = rest.replace(CODE_OR_REASONING, (_match, code = "") => code);
  return answer === reply ? reply : answer.trimStart();
}
