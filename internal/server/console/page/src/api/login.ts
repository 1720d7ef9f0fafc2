import { signal } from "@preact/signals";
import { stored } from "../lib/storage";
import { reportOf, type Report } from "./events";
import { accepted, address, send, type Parameters } from "./http";

export interface Login {
  token: string;
  user: string;
  database: string;
  hasPassword?: boolean;
}

/** Kept for one tab, and apart from the other ports of its host, as a cookie would not be. */
const kept = stored<Login | "ended" | "left" | null>("session", "login", null);

/** Undefined until it is known whether the form is needed. */
export const login = signal<Login | null | undefined>(undefined);
/** Why the form is shown, if that needs saying. */
export const loginProblem = signal<Report | undefined>(undefined);

/** Without a user, it asks for the first role, and is false if that needs a password. */
export async function logIn(user: string, password: string, database: string): Promise<boolean> {
  const response = await send(address("login", { database }), { body: JSON.stringify({ user, password }) });
  const grant = (await (await accepted(response)).json()) as Omit<Login, "database">;
  if (grant.token) kept.set((login.value = { ...grant, database }));
  return Boolean(grant.token);
}

export async function resumeLogin(): Promise<void> {
  const earlier = kept.get();
  if (earlier && typeof earlier === "object") {
    login.value = earlier;
    return;
  }
  kept.set(null);
  if (earlier === "ended") loginProblem.value = { message: "your login has ended", hint: "Log in again to go on." };
  try {
    if (earlier || !(await logIn("", "", "postgres"))) login.value = null;
  } catch (thrown) {
    loginProblem.value = reportOf(thrown);
    login.value = null;
  }
}

export const authorization = () => `Bearer ${login.peek()?.token}`;

/** Set once the page is about to be loaded afresh, which is how it forgets all that one role or database showed. */
export let isLeaving = false;

function startOver(as: Login | "ended" | "left") {
  isLeaving = true;
  kept.set(as);
  location.reload();
}

export function switchDatabase(database: string) {
  if (login.value) startOver({ ...login.value, database });
}

export async function logOut() {
  await send(address("login"), { method: "DELETE", headers: { Authorization: authorization() } }).catch(() => undefined);
  startOver("left");
}

let renewing: Promise<boolean> | undefined;

/** Takes a new token if that needs no password, as after a restart of the server, and otherwise goes to the form. */
async function renew(): Promise<boolean> {
  const old = login.peek();
  const renewed = Boolean(old && !old.hasPassword && (await logIn(old.user, "", old.database).catch(() => false)));
  if (!renewed && !isLeaving) startOver("ended");
  renewing = undefined;
  return renewed;
}

/** Makes a request as the role that has logged in, and throws if it is refused. */
export async function request(path: string, parameters: Parameters, init: RequestInit = {}): Promise<Response> {
  const url = address(path, { database: login.peek()?.database, ...parameters });
  const attempt = () => send(url, { ...init, headers: { Authorization: authorization() } });
  const response = await attempt();
  return accepted(
    response.status === 401 && !isLeaving && (await (renewing ??= Promise.resolve().then(renew))) ? await attempt() : response,
  );
}
