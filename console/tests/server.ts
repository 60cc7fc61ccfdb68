/** A real server for one test, on loopback, with a folder of its own. */

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, request, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { extname, join, resolve } from "node:path";

export const PASSWORD = "only-for-tests";
const BINARY = resolve(process.env.WEIR_BINARY ?? "../target/debug/weir");

export interface Running {
  /** Where the browser finds the console, with no slash at the end. */
  url: string;
  stop: () => Promise<void>;
}

export interface Server extends Running {
  /** The folder that the server may read files from. */
  files: string;
  /** Runs a script as the superuser, and gives its last result's rows as text. */
  sql: (sql: string) => Promise<(string | null)[][]>;
}

export async function startServer(): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), "weir-console-"));
  const files = join(folder, "files");
  mkdirSync(files);
  const flags = ["--data", join(folder, "data"), "--files", files, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"];
  const child = spawn(BINARY, ["serve", ...flags], { env: { ...process.env, WEIR_PASSWORD: PASSWORD } });
  const [url] = await printed(child, /http:\/\/127\.0\.0\.1:\d+(?=\D[^]*ready)/);
  const front = await withFiles(url);
  return {
    url: front.url,
    files,
    async sql(sql) {
      const headers = { Authorization: `Basic ${btoa(`weir:${PASSWORD}`)}`, "Content-Type": "application/json" };
      const response = await fetch(`${url}/v1/sql`, {
        method: "POST",
        headers,
        body: JSON.stringify({ sql, text: true }),
      });
      if (!response.ok) throw new Error(`${sql}\n${await response.text()}`);
      return ((await response.json()) as { rows: (string | null)[][] }).rows;
    },
    async stop() {
      await front.stop();
      await end(child, "SIGKILL");
      rmSync(folder, { recursive: true });
    },
  };
}

/** `weir demo`. Its `url` is the link that it prints. */
export async function startDemo(): Promise<Running> {
  const child = spawn(BINARY, ["demo"]);
  const link = await printed(child, /(http:\/\/\S+?)(\/#ticket=\S+)\s/);
  const front = await withFiles(link[1] ?? "");
  return { url: front.url + (link[2] ?? ""), stop: () => front.stop().then(() => end(child, "SIGTERM")) };
}

/** Serves on a free port of loopback. */
export async function serve(listener: RequestListener): Promise<Running> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function printed(child: ChildProcess, pattern: RegExp): Promise<RegExpExecArray> {
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (data: Buffer) => (output += data.toString()));
  await once(child, "spawn");
  while (child.exitCode === null && child.signalCode === null) {
    const found = pattern.exec(output);
    if (found) return found;
    await new Promise((resume) => setTimeout(resume, 50));
  }
  throw new Error(`${BINARY} ended before it was ready:\n${output}`);
}

async function end(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (child.kill(signal)) await once(child, "exit");
}

const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** With `CONSOLE_FILES`, that build stands in for the binary's own, under the same policy. It spares building the server. */
async function withFiles(url: string): Promise<Running> {
  const folder = process.env.CONSOLE_FILES;
  if (!folder) return { url, stop: () => Promise.resolve() };
  const policy = (await fetch(url)).headers.get("Content-Security-Policy") ?? "";
  return serve((incoming, outgoing) => {
    const path = new URL(incoming.url ?? "/", url).pathname.replace(/^\/$/, "/index.html");
    if (/^\/(app\/|index\.html|icon\.svg|licenses\.txt)/.test(path)) {
      outgoing.writeHead(200, {
        "Content-Type": MEDIA_TYPES[extname(path)] ?? "text/plain",
        "Content-Security-Policy": policy,
      });
      outgoing.end(readFileSync(join(folder, path)));
      return;
    }
    const passed = request(
      url + (incoming.url ?? ""),
      { method: incoming.method, headers: incoming.headers },
      (answer) => {
        outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        answer.pipe(outgoing);
      },
    );
    passed.on("error", () => outgoing.destroy());
    outgoing.on("close", () => passed.destroy());
    incoming.pipe(passed);
  });
}
