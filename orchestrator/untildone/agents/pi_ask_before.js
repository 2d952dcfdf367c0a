// A pi extension that passes each shell command to untildone's askBefore hook.
// Any exit code but 0 blocks the command.
import { execFile } from "node:child_process";

export default (pi) => {
  const [program, ...args] = JSON.parse(process.env.UNTILDONE_ASK_HOOK);
  pi.on("tool_call", ({ input }) => {
    if (typeof input?.command !== "string") return undefined;
    return new Promise((resolve) => {
      const hook = execFile(program, args, (error, _stdout, stderr) =>
        resolve(error ? { block: true, reason: stderr || String(error) } : undefined),
      );
      hook.stdin.on("error", () => {}); // a hook that died early is reported above
      hook.stdin.end(JSON.stringify({ tool_input: input }));
    });
  });
};
