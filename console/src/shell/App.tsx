/** The frame around every page, or the login form. */

import { Compass } from "lucide-react";
import { Suspense, useEffect } from "react";
import { login } from "../api/session";
import { Boundary, Empty, Loading } from "../components/states";
import { Toasts } from "../components/Toasts";
import { useStore } from "../values/store";
import { LoginForm } from "./LoginForm";
import { Navigation } from "./Navigation";
import { PAGES } from "./pages";
import { href, useRoute } from "./route";
import "./shell.css";

export function App() {
  const current = useStore(login);
  const [name = "overview", ...path] = useRoute();
  const page = PAGES.find((entry) => entry.name === name);
  const title = current.state === "in" ? page?.title : undefined;
  useEffect(() => {
    document.title = title ? `${title} · Weir` : "Weir";
  }, [title]);

  if (current.state === "unknown") return null;
  if (current.state === "out") return <LoginForm reason={current.error} />;
  return (
    <div className="shell">
      <Navigation current={name} session={current.session} />
      <main>
        <Boundary key={name}>
          <Suspense fallback={<Loading />}>
            {page ? (
              <page.component path={path} />
            ) : (
              <Empty icon={Compass} title="There is no such page">
                <a href={href("overview")}>Go to the overview</a>
              </Empty>
            )}
          </Suspense>
        </Boundary>
      </main>
      <Toasts />
    </div>
  );
}
