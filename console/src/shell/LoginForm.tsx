import { useState } from "react";
import { asError, type ServerError } from "../api/request";
import { logIn } from "../api/session";
import { Button, Field } from "../components/controls";
import { ErrorNote } from "../components/states";

export function LoginForm({ reason }: { reason?: ServerError }) {
  const [role, setRole] = useState("weir");
  const [password, setPassword] = useState("");
  const [database, setDatabase] = useState("weir");
  const [error, setError] = useState(reason);
  const [isBusy, setBusy] = useState(false);

  async function submit() {
    setBusy(true);
    try {
      await logIn(role, password, database);
    } catch (thrown) {
      setError(asError(thrown));
      setPassword("");
    }
    setBusy(false);
  }

  const plain = { required: true, autoCapitalize: "off", spellCheck: false };
  return (
    <main className="login">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
      >
        <h1>
          <img src="/icon.svg" alt="" width={28} height={28} />
          Log in to Weir
        </h1>
        <Field label="Role">
          <input {...plain} autoComplete="username" value={role} onChange={(event) => setRole(event.target.value)} />
        </Field>
        <Field label="Password">
          <input
            type="password"
            autoComplete="current-password"
            autoFocus
            required
            value={password}
            onChange={(event) => setPassword(event.target.value)}
          />
        </Field>
        <Field label="Database">
          <input {...plain} value={database} onChange={(event) => setDatabase(event.target.value)} />
        </Field>
        {error && <ErrorNote error={error} />}
        <Button type="submit" variant="primary" disabled={isBusy}>
          Log in
        </Button>
        <p className="muted small">
          The first role is <code>weir</code>. Its password is <code>WEIR_PASSWORD</code>, or else is in a file in the
          data folder.
        </p>
      </form>
    </main>
  );
}
