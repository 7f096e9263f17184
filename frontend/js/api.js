// The HTTP API. Every failure becomes an ApiError with a code that the page can explain.

const TIMEOUT_MS = 45_000;

export class ApiError extends Error {
  constructor(status, code, message, retryAfter = null) {
    super(message);
    Object.assign(this, { status, code, retryAfter });
  }

  /** Asking again later may work. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** JSON.parse, except that an integer too long for a double keeps its digits. */
export function parseJson(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  const keepDigits = (_, value, { source }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value;
  return JSON.parse(text, keepDigits);
}

/** "?a=1", without the values that are empty. */
export function search(query = {}) {
  const stated = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return stated.length ? `?${new URLSearchParams(stated)}` : "";
}

export function client(key, signal) {
  async function send(method, path, body) {
    if (key && !/^[!-~]+$/.test(key)) {
      throw new ApiError(401, "unauthorized", "This is not a key or a whole link. Copy it again.");
    }
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    if (body) headers["Content-Type"] = "application/json";
    let response, text;
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
      response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal: limit });
      text = await response.text();
    } catch {
      throw new ApiError(
        0,
        "offline",
        "The server did not answer. Check that it is running and that you are online.",
      );
    }
    return answer(response, text);
  }
  return {
    get: (path, query) => send("GET", path + search(query)),
    post: (path, body) => send("POST", path, body),
  };
}

/** A sender whose requests have an id. The same one again, as after a lost answer, has the same id. */
export function retriable(path) {
  let last = {};
  return (api, request) => {
    const asked = JSON.stringify(request);
    // Not randomUUID, which a page served over plain HTTP lacks.
    const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
    if (last.asked !== asked)
      last = { asked, id: bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("") };
    return api.post(path, { ...request, id: last.id });
  };
}

function answer(response, text) {
  let value;
  try {
    value = parseJson(text);
  } catch {
    // Something in front of Hark answered.
  }
  if (response.ok && value) return value;
  const message =
    value?.message ?? `The server answered with status ${response.status}, and not with Hark's JSON.`;
  const retryAfter = Number(response.headers.get("Retry-After")) || null;
  throw new ApiError(response.ok ? 502 : response.status, value?.error ?? "error", message, retryAfter);
}
