import type { TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, asApiError } from "../data/api.ts";
import { useLoad } from "../data/load.ts";
import { Brand } from "../frame.tsx";
import { useTitle } from "../location.ts";
import { Loading } from "../parts/notices.tsx";

interface Props {
  onSignedIn(): void;
}

export function SignInPage({ onSignedIn }: Props): VNode {
  const { data: ways, error } = useLoad("ways", api.signInWays);
  const provider = ways?.provider;
  const next = new URLSearchParams({ next: location.pathname + location.search });
  useTitle("Sign in");
  return (
    <main class="sign-in">
      <div class="card">
        <h1>
          <Brand />
        </h1>
        {!ways && <Loading error={error} />}
        {provider && (
          <button type="button" class="primary" onClick={() => location.assign(`${provider.url}?${next}`)}>
            Sign in with {provider.name}
          </button>
        )}
        {ways && (ways.tokens || !provider) && <TokenForm isOnlyWay={!provider} onSignedIn={onSignedIn} />}
      </div>
    </main>
  );
}

function TokenForm({ isOnlyWay, onSignedIn }: Props & { isOnlyWay: boolean }): VNode {
  const [refusal, setRefusal] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (isOnlyWay) input.current?.focus();
  }, [isOnlyWay]);

  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const token = input.current?.value.trim() ?? "";
    // A browser refuses to send other characters in a header.
    if (!/^[!-~]+$/.test(token)) setRefusal("The server knows no such token.");
    else api.signIn(token).then(onSignedIn, (error) => setRefusal(asApiError(error).message));
  };

  return (
    <form onSubmit={submit}>
      <label class="field">
        Token
        <input ref={input} type="password" name="token" autocomplete="current-password" required />
      </label>
      {refusal && (
        <p class="bad" role="alert">
          {refusal}
        </p>
      )}
      <button type="submit" class={isOnlyWay ? "primary" : undefined}>
        Sign in
      </button>
      <p class="muted">
        Use one of the config's <code>server.tokens</code>.
      </p>
    </form>
  );
}
