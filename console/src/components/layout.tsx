/** The frames that pages are made of. */

import { Fragment, type CSSProperties, type ReactNode } from "react";

interface PageProps {
  title: string;
  /** Beside the title, such as tabs. */
  lead?: ReactNode;
  actions?: ReactNode;
  /** The children stand in a row that fills the page, and scroll by themselves. Otherwise they are a padded stack. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, lead, actions, fill, children }: PageProps) {
  return (
    <>
      <header className="page-head">
        <h1 className="clip">{title}</h1>
        {lead}
        {actions && <div className="page-actions row">{actions}</div>}
      </header>
      <div className={fill ? "page-fill" : "page-body stack"}>{children}</div>
    </>
  );
}

interface PanelProps {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  /** With no padding, for a table, grid or graph. */
  flush?: boolean;
  className?: string;
  style?: CSSProperties;
  children: ReactNode;
}

/** A card. It is a region named by its title. */
export function Panel({ title, lead, actions, flush, className = "", style, children }: PanelProps) {
  return (
    <section className={`panel ${className}`} style={style} aria-label={title}>
      <header>
        <h2 className="clip" title={title}>
          {title}
        </h2>
        {lead}
        {actions && <div className="panel-actions row">{actions}</div>}
      </header>
      <div className={`panel-body ${flush ? "" : "padded"}`}>{children}</div>
    </section>
  );
}

/** A large figure under its label. */
export function Stat({ label, value }: { label: string; value: ReactNode }) {
  return (
    <div className="stat">
      <span className="clip">{label}</span>
      <strong className="clip">{value}</strong>
    </div>
  );
}

/** Names and values, side by side. A pair whose value is null or undefined is left out. */
export function Facts({ facts }: { facts: [name: string, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value != null)
        .map(([name, value], index) => (
          <Fragment key={index}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
