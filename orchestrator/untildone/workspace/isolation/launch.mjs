// Runs one command in sandbox-runtime, and prints a line for each thing that it was refused.
// The command's stdin is the descriptor `channel`. Our own stdin ends when the supervisor has left.
// The `srt` command will not do: it does not tell what it refused.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const MOST_REFUSALS = 500;
const GRACE_MS = 3000;

const { library, config, command, env, channel } = JSON.parse(readFileSync(process.argv[2], "utf8"));

function printRefusals(store) {
  const seen = new Set();
  store.subscribe((violations) => {
    const line = violations.at(-1)?.line;
    // Python tries to cache each module that it imports, which would use up the limit.
    if (!line || seen.has(line) || seen.size >= MOST_REFUSALS || line.includes("/__pycache__")) return;
    seen.add(line);
    console.log(line);
  });
}

// The runtime takes a program for missing if `which` needs over a second, as on a busy machine.
async function patiently(work, tries = 5) {
  try {
    return await work();
  } catch (error) {
    if (tries === 1 || !/not (installed|found)/.test(error.message)) throw error;
    return patiently(work, tries - 1);
  }
}

try {
  const { SandboxManager } = await import(pathToFileURL(library));
  await patiently(() => SandboxManager.initialize(config, undefined, true));
  printRefusals(SandboxManager.getSandboxViolationStore());
  const wrapped = await patiently(() => SandboxManager.wrapWithSandbox(command));
  const child = spawn("/bin/sh", ["-c", `exec ${wrapped}`], { env, stdio: [channel, "ignore", "inherit"] });
  child.on("exit", () => setImmediate(() => process.exit()));
  process.stdin.resume().on("end", () => setTimeout(() => child.kill("SIGKILL"), GRACE_MS));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
