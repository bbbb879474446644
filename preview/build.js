// Bundles the program that prints a dashboard as text, or the page that draws it: node build.js text|page
import { buildSync } from "esbuild";

const BUNDLES = {
  text: {
    entryPoints: ["src/text.js"],
    outfile: "build/text.cjs",
    platform: "node",
    // Grafana's library expects a browser when it loads.
    banner: {
      js: `globalThis.window = globalThis;
           globalThis.navigator ??= { languages: ["en"] };
           globalThis.addEventListener = () => {};`,
    },
  },
  page: {
    entryPoints: ["src/page.jsx"],
    outfile: "build/page.js",
    jsx: "automatic",
    define: { "process.env.NODE_ENV": '"production"', global: "window" },
    banner: { js: "window.process = { env: {} };" },
    loader: Object.fromEntries([".svg", ".png", ".ttf", ".woff", ".woff2"].map((kind) => [kind, "dataurl"])),
  },
};

buildSync({ bundle: true, logLevel: "error", ...BUNDLES[process.argv[2]] });
