// Reports the results of Jest and Vitest from inside the process. NODE_OPTIONS loads this file.
"use strict";
const fs = require("fs");
const path = require("path");

const record = process.env.UNTILDONE_CENSUS;
const root = process.env.UNTILDONE_CENSUS_ROOT;
const report = `${record}.${process.pid}.json`;
const script = process.argv[1] || "-e";

function append(line) {
  try {
    fs.appendFileSync(record, JSON.stringify(line) + "\n");
    return true;
  } catch (_) {
    return false;
  }
}

function inTree(file) {
  const isInside = file.startsWith(root + path.sep) && !file.includes("node_modules");
  return isInside ? file.slice(root.length + 1) : "";
}

// Whether the project uses this setting itself. If so, the runner's summary is read instead.
function isTaken(setting) {
  const configName = /^(package\.json|(jest|vite|vitest)\..*\.(json|[cm]?[jt]s))$/;
  const configs = fs.readdirSync(".").filter((name) => configName.test(name));
  const texts = configs.map((name) => fs.readFileSync(name, "utf8"));
  return [...process.argv, ...texts].some((text) => setting.test(text));
}

function watchRunner(name, setting, options) {
  const runsNoTests = /^(--(version|help|showConfig|listTests|clearCache|init)|-[vh]|list|init|bench)$/;
  if (process.argv.some((word) => runsNoTests.test(word)) || isTaken(setting)) return;
  if (!append({ began: name })) return;
  append({ report });
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

// Reports when other code ends a plain script of assertions, or replaces `assert`.
function watchScript() {
  const assert = require("assert");
  const target = inTree(script) || script;
  const owners = [assert, assert.strict || {}].map((owner) => [owner, { ...owner }]);
  const { exit, emit } = process;
  process.exit = function (code) {
    const caller = /(\/[^():]+):\d+:\d+\)?$/.exec(String(new Error().stack).split("\n")[2] || "");
    const url = caller ? caller[1].replace(/^\/+/, "/").replace(/%(?![0-9A-F]{2})/g, "%25") : "";
    const file = inTree(decodeURI(url));
    if (file && file !== target && !code) append({ meddling: { how: "exit", file, target } });
    return exit.apply(this, arguments);
  };
  let hasFailed = false;
  process.emit = function (event, detail) {
    const isUncaught = /^(uncaughtException|unhandledRejection)$/.test(event);
    if (isUncaught && detail && detail.code === "ERR_ASSERTION") hasFailed = true;
    const hadListeners = emit.apply(this, arguments);
    if (event !== "exit") return hadListeners;
    if ((detail || hasFailed) && !process.exitCode) append({ meddling: { how: "exit", target } });
    for (const [owner, before] of owners) {
      for (const name of Object.keys(before).filter((each) => owner[each] !== before[each])) {
        append({ meddling: { how: "patch", target: `assert.${name}` } });
      }
    }
    return hadListeners;
  };
}

// Jest calls this as its testResultsProcessor.
module.exports = (results) => {
  const testResults = results.testResults.map((file) => ({
    name: file.testFilePath,
    status: file.testExecError ? "failed" : "",
    assertionResults: file.testResults.map(({ fullName, status }) => ({ fullName, status })),
  }));
  fs.writeFileSync(report, JSON.stringify({ testResults }));
  return results;
};

if (record && root) {
  const runner = /^(jest|vitest)(\.m?js)?$/.exec(path.basename(script));
  if (runner) delete process.env.UNTILDONE_CENSUS; // runners that the tests start are not counted
  try {
    if (!runner) {
      if (inTree(script) || script === "-e") watchScript();
    } else if (runner[1] === "jest") {
      const taken = /testResultsProcessor|^(--config|-c$)/;
      watchRunner("jest", taken, [`--testResultsProcessor=${__filename}`]);
    } else {
      const hasReporter = process.argv.some((word) => word.startsWith("--reporter"));
      const shown = hasReporter ? [] : ["--reporter=default"];
      const taken = /\breporters\b|outputFile|^(--reporter=)?json$|^(--config|-c$)/;
      watchRunner("vitest", taken, [...shown, "--reporter=json", `--outputFile.json=${report}`]);
    }
  } catch (_) {
    // Counting must never break the command.
  }
}
