import { Database, Keyboard, LogOut, Moon, Sun, User } from "lucide-react";
import { useState } from "react";
import { logOut, type Session } from "../api/session";
import { IconButton } from "../components/controls";
import { attempt } from "../components/Toasts";
import { PAGES } from "./pages";
import { href } from "./route";
import { Shortcuts, useShortcuts } from "./Shortcuts";
import { toggleTheme, useTheme } from "./theme";

export function Navigation({ current, session }: { current: string; session: Session }) {
  const isDark = useTheme() === "dark";
  const [showsKeys, setShowsKeys] = useState(false);
  useShortcuts(setShowsKeys);
  return (
    <header className="navigation">
      <a className="brand" href={href("overview")} aria-label="Weir">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <span>Weir</span>
      </a>
      <nav aria-label="Pages">
        {PAGES.map(({ name, title, icon: Icon }) => (
          <a key={name} href={href(name)} aria-current={name === current ? "page" : undefined}>
            <Icon size={16} />
            {title}
          </a>
        ))}
      </nav>
      <div className="account">
        <div className="who" title={`Role ${session.role}`}>
          <User size={14} />
          <span className="clip">{session.role}</span>
        </div>
        <div className="who" title={`Database ${session.database}`}>
          <Database size={14} />
          <span className="clip">{session.database}</span>
        </div>
        <div className="account-actions">
          <IconButton icon={isDark ? Sun : Moon} label={isDark ? "Light theme" : "Dark theme"} onClick={toggleTheme} />
          <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => setShowsKeys(true)} />
          <IconButton icon={LogOut} label="Log out" onClick={() => void attempt(logOut())} />
        </div>
      </div>
      {showsKeys && <Shortcuts onClose={() => setShowsKeys(false)} />}
    </header>
  );
}
