#!/usr/bin/env node
// Runs the binary of the package for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const require = createRequire(import.meta.url);
const name = `keyschema-${process.platform}-${process.arch}`;
/** @type {string} */
const version = require("./package.json").version;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  try {
    if (require(`${name}/package.json`).version === version) {
      return require.resolve(`${name}/keyschema${process.platform === "win32" ? ".exe" : ""}`);
    }
  } catch {
    // The advice is the same for a missing package as for one of another version.
  }
  fail(`keyschema needs its binary for this platform: npm install --save-optional PATH/${name}-${version}.tgz`);
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to both processes, and a second one would abort a `migrate` that is finishing.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
