// Written by `untildone hook install pi`; `untildone hook uninstall pi` removes it.
// It calls untildone with the protocol of Claude's and Codex's hooks.
import { execFile } from "node:child_process";

const COMMANDS = {};

async function call(verb, ctx, facts) {
  const [program, ...args] = COMMANDS[verb];
  const answer = await new Promise((resolve) => {
    const options = { signal: ctx.signal, maxBuffer: 1 << 24 };
    const child = execFile(program, args, options, (error, stdout) => {
      try {
        if (error) throw error;
        resolve(JSON.parse(stdout || "{}"));
      } catch (failure) {
        resolve({
          systemMessage: `untildone: the hook failed, so nothing is proved: ${failure.message}`,
        });
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ session_id: ctx.sessionManager.getSessionId(), ...facts }));
  });
  if (answer.systemMessage) {
    if (ctx.hasUI) ctx.ui.notify(answer.systemMessage, "info");
    else console.error(answer.systemMessage);
  }
  return answer;
}

function lastMessage(messages) {
  const content = messages.findLast((message) => message.role === "assistant")?.content ?? [];
  return content.map((block) => block.text ?? "").join("");
}

export default (pi) => {
  pi.on("before_agent_start", async (_event, ctx) => {
    const content = (await call("start", ctx, {})).hookSpecificOutput?.additionalContext;
    if (content) return { message: { customType: "untildone", content, display: false } };
  });
  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome !== "completed" || event.continue) return;
    const message = lastMessage(event.context.contextMessages);
    const answer = await call("stop", ctx, { last_assistant_message: message });
    if (answer.decision !== "block") return;
    const reason = {
      type: "custom_message",
      customType: "untildone",
      content: answer.reason,
      display: true,
    };
    return { continue: true, entries: [...event.entries, reason] };
  });
};
