import { shellWord } from "../domain/words.ts";
import { BURST_MB, limitsOf, MB } from "./limits.ts";
import { GATEWAY_URL, GUEST, type SandboxCommand } from "./sandbox.ts";

/** Written to stderr once the sandbox is whole and before any untrusted code runs, which so cannot forge or withhold it. */
export const STARTED = "<evolve: sandbox started>\n";
export const LAUNCHER = "/run/evolve-launch.sh";
export const GATEWAY_SOCKET = "/run/evolve-gateway.sock";

/** The script that is a sandbox's first process. When it ends, the kernel ends all the others. */
export function launcherScript(prelude: string[], assignments: string[], argv: string[]): string {
  return [
    "ulimit -c 0",
    ...prelude,
    // A kill that comes while a sandbox starts can miss it. So the program waits for a line from a driver that still wants it.
    `printf %s ${shellWord(STARTED)} >&2 && read -r _ || exit`,
    `(export ${assignments.map(shellWord).join(" ")}; exec ${argv.map(shellWord).join(" ")})`,
    "exit $?",
  ].join("\n");
}

const PORT = new URL(GATEWAY_URL).port;

const RELAY = `${GUEST}/node ${GUEST}/relay.mjs ${GATEWAY_SOCKET}`;

/** Starts the relay and waits until it listens. */
export const RELAY_PRELUDE = `[ -n "$(NODE_OPTIONS= ${RELAY} ${PORT} </dev/null &)" ] || exit`;

export const PERL = "/usr/bin/perl";

const LISTEN_THEN_EXEC = `
socket(S, 2, 1, 0) && bind(S, pack("SnC4x8", 2, ${PORT}, 127, 0, 0, 1)) && listen(S, 511) or die "relay: $!";
exit if fork // die "relay: $!";
$0 = "evolve-relay";
open STDIN, "<&S";
vec($ready, 0, 1) = 1;
select $ready, undef, undef, undef;
exec @ARGV`;

/**
 * Opens the port at once, and starts the relay at the first connection. Node takes longer to start than all the rest
 * of a sandbox, and 40 MB, which an agent that calls no model then never pays. A shell cannot listen, and Perl can.
 */
export const LAZY_RELAY_PRELUDE = `${PERL} -e ${shellWord(LISTEN_THEN_EXEC)} ${RELAY} stdin >/dev/null || exit`;

/** Limits that hold without a cgroup. Address space is left alone: V8, Go and the JVM reserve far more than they use. */
export function limitsPrelude(command: SandboxCommand): string[] {
  const { processes } = limitsOf(command);
  const memoryMb = command.environment.limits?.memoryMb;
  return [
    // bash and dash spell this one differently. It fails where the user's own limit is lower, which then applies.
    `{ ulimit -u ${processes} || ulimit -p ${processes}; } 2>/dev/null`,
    ...(memoryMb ? [`ulimit -d ${memoryMb * 1024} 2>/dev/null`] : []),
    ...fileSizePrelude(command),
  ];
}

/** Only where looking would come too late, since it also forbids the large sparse files that some runtimes map. */
export function fileSizePrelude(command: SandboxCommand): string[] {
  const { diskMb } = limitsOf(command);
  return diskMb <= BURST_MB ? [`ulimit -f ${(diskMb * MB) / 512} 2>/dev/null`] : [];
}
