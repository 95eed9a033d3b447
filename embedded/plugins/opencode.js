/** The text of a message, without the parts that OpenCode or a plugin added. */
function joinText(parts) {
  const textParts = parts.filter((part) => part.type === "text");
  const ownParts = textParts.filter((part) => !part.synthetic);
  return ownParts.map((part) => part.text).join("\n");
}

export async function registerHooks({ client, directory }) {
  const sessions = new Map();

  /** The state of a session. A subagent's `rootId` is its top ancestor's id. */
  async function loadSession(id) {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      const parent = data?.parentID && (await loadSession(data.parentID));
      const { data: messages } = await listLastMessage(id);
      sessions.set(id, {
        rootId: parent ? parent.rootId : id,
        pendingStart: messages?.length > 0 ? "resume" : "startup",
        pendingContext: [],
      });
    }
    return sessions.get(id);
  }

  function listLastMessage(id) {
    return client.session.messages({ path: { id }, query: { limit: 1 } });
  }

  async function forwardEvent(event, session, fields) {
    const payload = { session_id: session.rootId, cwd: directory, ...fields };
    const response = await callHook(event, payload);
    if (response.agentContext) {
      session.pendingContext.push(response.agentContext);
    }
    if (response.userMessage) {
      const message = response.userMessage;
      const body = { message, variant: "warning", duration: 15_000 };
      await client.tui.showToast({ body });
    }
    return response;
  }

  /** OpenCode has no start event that can add context, so the first prompt is one. */
  async function forwardPrompt(id, fields) {
    const session = await loadSession(id);
    if (session.rootId !== id) return session;
    const source = session.pendingStart;
    session.pendingStart = undefined;
    if (source) {
      const startFields = { source, model: fields.model };
      await forwardEvent("session-start", session, startFields);
    }
    await forwardEvent("prompt", session, fields);
    return session;
  }

  async function forwardStop(id) {
    const session = await loadSession(id);
    const { data: messages } = await listLastMessage(id);
    const { info, parts } = messages?.at(-1) ?? {};
    // An interrupted or failed turn has an error, or ends in a tool call.
    const isAnswer = Boolean(info?.finish) && info.finish !== "tool-calls";
    const isFinished = isAnswer && !info.error;
    if (session.rootId !== id || !isFinished) return;
    const { blockReason } = await forwardEvent("stop", session, {
      stop_hook_active: session.isRepeat,
      last_assistant_message: joinText(parts),
    });
    session.isRepeat = Boolean(blockReason);
    if (!blockReason) return;
    const body = {
      agent: info.agent,
      model: { providerID: info.providerID, modelID: info.modelID },
      variant: info.variant,
      parts: [{ type: "text", text: blockReason }],
    };
    await client.session.promptAsync({ path: { id }, body });
  }

  return {
    "command.execute.before": async (input) => {
      await forwardPrompt(input.sessionID, {
        command_name: input.command,
        command_args: input.arguments,
      });
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = joinText(parts);
      if (!prompt) return;
      const model = message.model?.modelID;
      const session = await forwardPrompt(sessionID, { prompt, model });
      const text = session.pendingContext.splice(0).join("\n\n");
      if (!text) return;
      const id = `${parts.at(-1).id}cct`;
      const location = { id, sessionID, messageID: message.id };
      parts.push({ ...location, type: "text", text, synthetic: true });
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (!sessionID) return;
      env.CCT_OPENCODE_SESSION_ID = (await loadSession(sessionID)).rootId;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle") {
        await forwardStop(properties.sessionID);
      } else if (type === "session.compacted") {
        (await loadSession(properties.sessionID)).pendingStart = "compact";
      }
    },
  };
}
