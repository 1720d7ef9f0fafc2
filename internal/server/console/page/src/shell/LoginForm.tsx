import { useState } from "preact/hooks";
import { reportOf } from "../api/events";
import { logIn, loginProblem } from "../api/login";
import { Problem } from "../ui/states";
import { Brand } from "./Header";

export function LoginForm() {
  const [isChecking, setChecking] = useState(false);
  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const field = (name: string) => form.get(name) as string;
    setChecking(true);
    loginProblem.value = undefined;
    await logIn(field("user"), field("password"), field("database")).catch(
      (thrown: unknown) => (loginProblem.value = reportOf(thrown)),
    );
    setChecking(false);
  }
  return (
    <main class="login">
      <form onSubmit={submit}>
        <Brand />
        <label class="field">
          User
          <input name="user" required autofocus autocomplete="username" autocapitalize="off" spellcheck={false} />
        </label>
        <label class="field">
          Password
          <input name="password" type="password" autocomplete="current-password" />
        </label>
        <label class="field">
          Database
          <input name="database" required defaultValue="postgres" autocapitalize="off" spellcheck={false} />
        </label>
        {loginProblem.value && <Problem report={loginProblem.value} />}
        <button type="submit" class="primary" disabled={isChecking}>
          Log in
        </button>
      </form>
    </main>
  );
}
