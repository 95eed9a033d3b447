/** Pi's reasons for a session start, under the names that cct expects. */
const START_SOURCES = { startup: "startup", new: "clear" };

export default function registerHooks(pi) {
  let isRepeat = false;
  let lastMessage;

  async function forwardEvent(event, fields, context) {
    const response = await callHook(event, {
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      model: context.model?.id,
      ...fields,
    });
    if (response.userMessage && context.hasUI) {
      context.ui.notify(response.userMessage, "warning");
    } else if (response.userMessage) {
      console.error(response.userMessage);
    }
    if (response.agentContext) {
      const content = response.agentContext;
      const message = { customType: "cct", content, display: false };
      pi.sendMessage(message, { triggerTurn: false });
    }
    return response;
  }

  pi.on("session_start", async (event, context) => {
    const source = START_SOURCES[event.reason] ?? "resume";
    await forwardEvent("session-start", { source }, context);
  });

  pi.on("session_compact", async (_event, context) => {
    await forwardEvent("session-start", { source: "compact" }, context);
  });

  pi.on("input", async (event, context) => {
    isRepeat = false;
    const fields = { prompt: event.text, source: event.source };
    await forwardEvent("prompt", fields, context);
  });

  pi.on("agent_end", (event) => {
    const message = event.messages.findLast(({ role }) => role === "assistant");
    const parts = message?.content.filter(({ type }) => type === "text") ?? [];
    lastMessage = parts.map(({ text }) => text).join("\n");
  });

  pi.on("agent_before_settle", async (event, context) => {
    if (event.outcome !== "completed") return undefined;
    const fields = {
      stop_hook_active: isRepeat,
      last_assistant_message: lastMessage,
    };
    const { blockReason } = await forwardEvent("stop", fields, context);
    isRepeat = Boolean(blockReason);
    if (!blockReason) return undefined;
    const entry = {
      type: "custom_message",
      customType: "cct",
      content: blockReason,
      display: true,
    };
    return { entries: [...event.entries, entry], continue: true };
  });
}
