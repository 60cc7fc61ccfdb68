/** What shows in place of content: nothing yet, nothing at all, or an error. */

import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import { Component, type ReactNode } from "react";
import type { Loaded } from "../api/polling";
import { asError, type ErrorFields, type ServerError } from "../api/request";
import { Button } from "./controls";

export function Empty({ icon: Icon, title, children }: { icon?: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      {Icon && <Icon size={22} />}
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div className="empty loading" role="progressbar" aria-label="Loading">
      <LoaderCircle size={18} />
    </div>
  );
}

export function ErrorNote({ error }: { error: ServerError | ErrorFields }) {
  const { code, message, detail, hint, context } = "fields" in error ? error.fields : error;
  return (
    <div className="error-note" role="alert">
      <CircleAlert size={15} />
      <div className="grow">
        <strong>{message}</strong>
        {detail && <p>{detail}</p>}
        {hint && <p>Hint: {hint}</p>}
        {context && <p className="muted">{context}</p>}
      </div>
      {code && <code title="SQLSTATE">{code}</code>}
    </div>
  );
}

/** Shows what a hook has loaded, under the error of its last try. */
export function Await<T>({
  loaded: { data, error },
  children,
}: {
  loaded: Loaded<T>;
  children: (data: T) => ReactNode;
}) {
  return (
    <>
      {error && <ErrorNote error={error} />}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

/** Keeps a fault in one part, or a part that could not be fetched, from blanking the rest. */
export class Boundary extends Component<{ children: ReactNode }, { error?: ServerError }> {
  override state: { error?: ServerError } = {};

  static getDerivedStateFromError(thrown: unknown) {
    return { error: asError(thrown) };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty icon={CircleAlert} title="This could not be shown">
        <p>{this.state.error.message}</p>
        <Button onClick={() => location.reload()}>Reload</Button>
      </Empty>
    );
  }
}
