import { defineConfig } from "vite";

// `npm run dev` and `vite preview` pass the API's requests on to a running server.
const proxy = { "/v1": { target: process.env.WEIR_HTTP ?? "http://127.0.0.1:8433", changeOrigin: false } };

export default defineConfig({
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
