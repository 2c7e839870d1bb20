import type { TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, asApiError } from "../data/api.ts";
import { Brand } from "../frame.tsx";
import { useTitle } from "../location.ts";

export function SignInPage({ onSignedIn }: { onSignedIn(): void }): VNode {
  const [refusal, setRefusal] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  useTitle("Sign in");
  useEffect(() => input.current?.focus(), []);

  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const token = input.current?.value.trim() ?? "";
    // A browser refuses to send other characters in a header.
    if (!/^[!-~]+$/.test(token)) setRefusal("The server knows no such token.");
    else api.signIn(token).then(onSignedIn, (error) => setRefusal(asApiError(error).message));
  };

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1>
          <Brand />
        </h1>
        <label class="field">
          Token
          <input ref={input} type="password" name="token" autocomplete="current-password" required />
        </label>
        {refusal && (
          <p class="bad" role="alert">
            {refusal}
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">
          Use one of the config's <code>server.tokens</code>.
        </p>
      </form>
    </main>
  );
}
