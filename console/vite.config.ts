import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, type Plugin } from "vite";

/** Vite lists the licences of the code that it bundles. These packages give only fonts. */
const DATA_PACKAGES = ["@fontsource-variable/inter", "@fontsource-variable/jetbrains-mono"];

const dataLicenses: Plugin = {
  name: "data-licenses",
  writeBundle({ dir = "dist" }) {
    for (const name of DATA_PACKAGES) {
      appendFileSync(
        join(dir, "licenses.txt"),
        `\n## ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
      );
    }
  },
};

// `npm run dev` passes the API's requests on to a running server.
const proxy = { "/v1": { target: process.env.WEIR_HTTP ?? "http://127.0.0.1:8433", changeOrigin: false } };

export default defineConfig({
  plugins: [dataLicenses],
  server: { host: "127.0.0.1", proxy },
  build: {
    target: "es2023",
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: "licenses.txt" },
    // With no hashes in the names, a change touches only its own files in the history. Browsers revalidate by ETag.
    rolldownOptions: {
      // "use client" means nothing without server components.
      onLog: (level, log, report) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : report(level, log)),
      output: {
        entryFileNames: "app/[name].js",
        chunkFileNames: "app/[name].js",
        assetFileNames: "app/[name][extname]",
      },
    },
  },
});
