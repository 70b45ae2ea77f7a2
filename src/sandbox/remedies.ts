import { existsSync, readFileSync } from "node:fs";

const LAST_RESORT = "To run agents with no isolation at all, pass --unsafe-no-sandbox; the record will say so.";

/** How to get bubblewrap working, from what it said and from the kernel's settings. */
export function bubblewrapRemedy(said: string, setting = kernelSetting): string {
  return `${bubblewrapFix(said, setting)}\n${LAST_RESORT}`;
}

export function engineRemedy(said: string): string {
  if (/ENOENT/.test(said)) return "Images need podman or Docker: `sudo apt-get install podman`.";
  if (/docker\.sock|docker daemon/i.test(said)) {
    return "Start Docker (`sudo systemctl start docker`) and join its group (`sudo usermod -aG docker $USER`), or use podman.";
  }
  return "Get the engine's `info` command working for this user. Rootless podman needs the uidmap package and a range in /etc/subuid.";
}

function bubblewrapFix(said: string, setting: (name: string) => string | undefined): string {
  if (/ENOENT/.test(said)) {
    return "Install bubblewrap: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`. It needs Linux; on Windows, use WSL2.";
  }
  if (/Unknown option/.test(said)) return "This bubblewrap is too old. Install 0.6.1 or later.";
  if (setting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    return [
      "AppArmor keeps bubblewrap from making user namespaces, as it does on Ubuntu 24.04. Allow it:",
      "  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap",
      "  sudo apparmor_parser -r /etc/apparmor.d/bwrap",
      "On a CI runner, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` is enough.",
    ].join("\n");
  }
  if (setting("kernel/unprivileged_userns_clone") === "0") {
    return "User namespaces are off. Turn them on: `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  if (setting("user/max_user_namespaces") === "0") {
    return "User namespaces are off. Turn them on: `sudo sysctl user.max_user_namespaces=15000`.";
  }
  return "bubblewrap needs user namespaces, which a container usually forbids. Run evolve outside it, or start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
}

function kernelSetting(name: string): string | undefined {
  const file = `/proc/sys/${name}`;
  return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
}
