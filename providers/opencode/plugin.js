// @ts-check
// route's plugin for opencode 1.

const maxBody = 64 * 1024;

/**
 * opencode 1 retries some refusals, and tells its client neither their status nor their body. Each
 * becomes a reply that it does not retry, and reports whole, with the real one in a header.
 * @param {typeof fetch} send
 * @returns {(input: RequestInfo | URL, init?: RequestInit) => Promise<Response>}
 */
const withoutRetries = (send) => async (input, init) => {
  const reply = await send(input, init);
  const retried = reply.status >= 500 || [408, 409, 429].includes(reply.status);
  if (!retried || !new Headers(init?.headers).has("x-opencode-session-id")) return reply;
  const real = {
    statusCode: reply.status,
    responseHeaders: Object.fromEntries(reply.headers),
    responseBody: (await reply.text()).slice(0, maxBody),
  };
  const headers = { "x-route-reply": encodeURIComponent(JSON.stringify(real)) };
  return Response.json({ error: { message: "The vendor refused." } }, { status: 400, headers });
};

export const Route = async () => {
  globalThis.fetch = Object.assign(withoutRetries(globalThis.fetch), globalThis.fetch);
  return {
    /**
     * Keeps what is meant for the server alone from the worker's commands.
     * @param {unknown} _
     * @param {{env: Record<string, string | undefined>}} output
     */
    "shell.env": async (_, output) => {
      for (const name of ["SERVER_PASSWORD", "AUTH_CONTENT", "CONFIG_CONTENT", "DB"]) {
        output.env["OPENCODE_" + name] = undefined;
      }
    },
  };
};
