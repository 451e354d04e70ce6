// Requests to the service. Everything that a page changes goes through the JSON API.

/** A failure that the analyst should be told of, in the service's own words. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(url, options) {
  const reply = await fetch(url, options).catch(() => {
    throw new Refusal("The service cannot be reached. Try again in a moment.");
  });
  if (location.pathname !== "/sign-in" && (reply.status === 401 || reply.redirected)) {
    location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
    throw new Refusal("Sign in again.", 401);
  }
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  throw new Refusal(detail ?? `The service replied with status ${reply.status}.`, reply.status);
}

export async function api(method, path, { query = {}, body, ...options } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const reply = await request(`/api/v1${path}?${search}`, {
    method,
    ...(body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }),
    ...options,
  });
  return reply.status === 204 ? null : reply.json();
}

/** Wraps a fetch so that a reply which a later call has overtaken gives null. */
export function newestOnly(load) {
  let calls = 0;
  return async (...parameters) => {
    const call = ++calls, result = await load(...parameters);
    return call === calls ? result : null;
  };
}
