// Reports the results of Jest, Vitest and Mocha from inside the process. NODE_OPTIONS loads this file.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const mocha = require("./mocha.cjs");

const record = process.env.UNTILDONE_CENSUS;
const root = process.env.UNTILDONE_CENSUS_ROOT;
// Mocha may start a second process for the tests, which then writes the first one's report.
const isSecondMocha = mocha.isCommand && process.env.UNTILDONE_CENSUS_MOCHA === String(process.ppid);
const report = `${record}.${isSecondMocha ? process.ppid : process.pid}.json`;
const { writeFileSync } = fs; // tests in this process may replace it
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

function begin(name) {
  return append({ began: name }) && append({ report });
}

function writeReport(testResults, isCutShort) {
  try {
    writeFileSync(report, JSON.stringify({ testResults, isCutShort }));
  } catch (_) {
    // The run then counts as unfinished.
  }
}

function watchRunner(name, setting, options) {
  const runsNoTests = /^(--(version|help|showConfig|listTests|clearCache|init)|-[vh]|list|init|bench)$/;
  if (process.argv.some((word) => runsNoTests.test(word)) || isTaken(setting)) return;
  if (!begin(name)) return;
  if (name === "jest") watchJestBail();
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

// With --bail, Jest exits without calling its testResultsProcessor.
function watchJestBail() {
  let totals;
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== "@jest/test-result") return loaded;
    const addResult = (all, file) => loaded.addResult((totals = all), file);
    return Object.create(loaded, { addResult: { value: addResult } });
  };
  process.on("exit", () => {
    if (totals && !fs.existsSync(report)) writeReport(jestFiles(totals), !totals.numFailedTests);
  });
}

function jestFiles(totals) {
  return totals.testResults.map((file) => ({
    name: file.testFilePath,
    status: file.testExecError ? "failed" : "",
    assertionResults: file.testResults.map(({ fullName, status }) => ({ fullName, status })),
  }));
}

function watchMocha() {
  const runsNoTests = /^(--(version|help|list-\w+|interfaces|reporters)|-[Vh]|init)$/;
  if (process.argv.some((word) => runsNoTests.test(word))) return;
  if (!isSecondMocha && !begin("mocha")) return;
  process.env.UNTILDONE_CENSUS_MOCHA = process.pid;
  process.on("exit", watchAssert());
  let isWatching = false;
  mocha.onRunner((runner) => {
    if (!isWatching) watchMochaRunner(runner);
    isWatching = true;
  });
}

// The results are written at the end, because a test may have replaced the file system.
function watchMochaRunner(runner) {
  delete process.env.UNTILDONE_CENSUS; // runners that the tests start are not counted
  delete process.env.UNTILDONE_CENSUS_MOCHA;
  const outcomes = new Map();
  let file = process.cwd(); // a root hook has no file, and takes that of the last suite or test
  const locate = (each) => (file = (each && each.file) || file);
  const listen = (status) => (test) => {
    locate(test.ctx && test.ctx.currentTest);
    const name = locate(test);
    const assertionResults = test.type === "test" ? [{ fullName: test.fullTitle(), status }] : [];
    outcomes.set(mocha.identity(test), { name, status, assertionResults });
  };
  const write = (isCutShort) => {
    const files = new Map();
    for (const each of outcomes.values()) {
      const key = `${each.assertionResults.length} ${each.name}`; // a failed hook is an entry of its own
      if (files.has(key)) files.get(key).assertionResults.push(...each.assertionResults);
      else files.set(key, each);
    }
    writeReport([...files.values()], isCutShort);
  };
  // Some projects exit in their last hook, which loses no result. With --parallel the total is 0.
  const total = runner.grepTotal(runner.suite);
  const atExit = () => write(!total || outcomes.size < total);
  process.on("exit", atExit);
  runner.on("suite", locate).on("pass", listen("passed"));
  runner.on("fail", listen("failed")).on("pending", listen("pending"));
  runner.prependOnceListener("end", () => {
    process.removeListener("exit", atExit);
    write(false);
  });
}

// Returns a function that reports what has been replaced in `assert` since now.
function watchAssert() {
  const assert = require("assert");
  const owners = [assert, assert.strict || {}].map((owner) => [owner, { ...owner }]);
  return () => {
    for (const [owner, before] of owners) {
      for (const name of Object.keys(before).filter((each) => owner[each] !== before[each])) {
        append({ meddling: { how: "patch", target: `assert.${name}` } });
      }
    }
  };
}

// Reports when other code ends a plain script of assertions, or replaces `assert`.
function watchScript() {
  const target = inTree(script) || script;
  const reportPatches = watchAssert();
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
    reportPatches();
    return hadListeners;
  };
}

// Jest calls this as its testResultsProcessor.
module.exports = (results) => {
  writeReport(jestFiles(results), false);
  return results;
};

if (record && root) {
  const runner = /^(jest|vitest)(\.m?js)?$/.exec(path.basename(script));
  if (runner) delete process.env.UNTILDONE_CENSUS; // runners that the tests start are not counted
  try {
    if (mocha.isCommand) {
      watchMocha();
    } else if (!runner) {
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
