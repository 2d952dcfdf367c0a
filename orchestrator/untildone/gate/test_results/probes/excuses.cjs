// Lets known failures fail without failing Jest, Vitest, Mocha or node:test, so the rest of a command
// still runs. They become skipped tests before the runner counts them. NODE_OPTIONS loads this file.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const mocha = require("./mocha.cjs");

const folder = process.env.UNTILDONE_EXCUSES;
const root = process.env.UNTILDONE_CENSUS_ROOT;
const REASON = "known failure";
let allowed;

function loadAllowed() {
  const { ids, pattern } = JSON.parse(fs.readFileSync(path.join(folder, "allowed.json"), "utf8"));
  allowed = { ids: new Set(ids), pattern: new RegExp(pattern) };
}

function mayFail(id) {
  if (!allowed) loadAllowed();
  return allowed.ids.has(id) || allowed.pattern.test(id);
}

function record(id) {
  fs.appendFileSync(path.join(folder, "excused.jsonl"), JSON.stringify({ id, shown: "skip" }) + "\n");
}

// Returns whether the test may fail, and if so records that it did.
function excuse(id) {
  if (!mayFail(id)) return false;
  record(id);
  return true;
}

function idOf(file, fullName) {
  return `${path.relative(root, file)}: ${fullName.trim()}`;
}

function excuseInJestFile(file) {
  const failed = file.testResults.filter((test) => test.status === "failed");
  const known = failed.filter((test) => excuse(idOf(file.testFilePath, test.fullName)));
  for (const test of known) Object.assign(test, { status: "pending", failureMessages: [] });
  file.numFailingTests -= known.length;
  file.numPendingTests += known.length;
  if (known.length && !file.numFailingTests && !file.testExecError) {
    file.failureMessage = null;
    file.snapshot.unmatched = 0;
  }
}

function inJest() {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== "@jest/test-result") return loaded;
    const addResult = (totals, file) => {
      excuseInJestFile(file);
      return loaded.addResult(totals, file);
    };
    return Object.create(loaded, { addResult: { value: addResult } });
  };
}

const excusedTasks = new WeakSet();

function excuseInVitestTask(task) {
  const result = task && task.result;
  if (!result || result.state !== "fail") return;
  if (task.tasks) {
    const failed = task.tasks.some((each) => each.result && each.result.state === "fail");
    const hasOwnError = result.errors && result.errors.length;
    if (failed || hasOwnError || !task.tasks.some((each) => excusedTasks.has(each))) return;
    result.state = "pass";
  } else {
    const names = [];
    for (let each = task; each && !each.filepath; each = each.suite) names.unshift(each.name);
    if (!excusedTasks.has(task) && !excuse(idOf(task.file.filepath, names.join(" ")))) return;
    Object.assign(result, { state: "skip", errors: undefined, note: REASON });
  }
  excusedTasks.add(task);
}

// The reporter in excuses.mjs calls this with the Vitest instance.
exports.inVitest = (vitest) => {
  const { state, cancelCurrentRun } = vitest;
  const { updateTasks } = state;
  state.updateTasks = function (packs) {
    updateTasks.apply(this, arguments);
    for (const [id] of packs) {
      const task = state.idMap.get(id);
      for (let each = task; each; each = each.suite) excuseInVitestTask(each);
      if (task) excuseInVitestTask(task.file);
    }
  };
  // Workers decide to bail before a failure is excused, and would leave tests unrun.
  for (const each of [vitest, ...vitest.projects]) each.config.bail = 0;
  vitest.cancelCurrentRun = function () {
    process.exitCode = 1;
    return cancelCurrentRun.apply(this, arguments);
  };
};

function addVitestReporter() {
  // Where no argument names a reporter, this one would replace those of the project's settings.
  const at = process.argv.findIndex((word) => word.startsWith("--reporter"));
  if (at >= 0) process.argv.splice(at, 0, `--reporter=${path.join(__dirname, "excuses.mjs")}`);
}

// The files are read first and written last, because a test may have replaced the file system.
function excuseInMochaRunner(runner) {
  if (runner.isParallelMode && runner.isParallelMode()) return; // its workers do
  delete process.env.UNTILDONE_EXCUSES;
  loadAllowed();
  const excused = [];
  const { fail } = runner;
  runner.fail = function (test, err) {
    // One that has a state fails after its end, which may make Mocha drop the remaining tests.
    const id = test.type === "test" && test.file && !test.state && idOf(test.file, test.fullTitle());
    if (!id || test.isPending() || !mayFail(id)) return fail.apply(this, arguments);
    excused.push(id);
    Object.assign(test, { state: "failed", err }); // for `afterEach` hooks, and errors that come late
    this.emit("pending", test);
  };
  runner.prependOnceListener("end", () => excused.forEach(record));
}

function excuseInNodeTest(test) {
  const isATest = /^(It)?Test$/.test(test.constructor.name) && test.parent;
  if (!isATest || !test.error || test.isTodo) return;
  if (/^(subtestsFailed|cancelledByParent)$/.test(test.error.failureType)) return;
  const names = [];
  for (let each = test; each.parent; each = each.parent) names.unshift(each.name);
  if (!excuse(names.join(" > "))) return;
  Object.assign(test, { error: null, passed: true, cancelled: false, skipped: true, message: REASON });
}

// node:test exports no class of its tests, but each test is an async resource.
function inNodeTest() {
  const hook = require("async_hooks").createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test" || typeof resource.postRun !== "function") return;
      hook.disable();
      let owner = resource;
      while (Object.getPrototypeOf(owner).postRun) owner = Object.getPrototypeOf(owner);
      const { postRun } = owner;
      owner.postRun = function () {
        excuseInNodeTest(this);
        return postRun.apply(this, arguments);
      };
    },
  });
  hook.enable();
}

if (folder && (mocha.isCommand || mocha.isWorker)) {
  mocha.onRunner(excuseInMochaRunner);
} else if (folder) {
  const runner = /^(jest|vitest)(\.m?js)?$/.exec(path.basename(process.argv[1] || ""));
  // Runners that the tests start excuse nothing.
  if (runner || process.env.NODE_TEST_CONTEXT) delete process.env.UNTILDONE_EXCUSES;
  if (!runner) inNodeTest();
  else if (runner[1] === "jest") inJest();
  else addVitestReporter();
  if (runner) globalThis[Symbol.for("untildone.excuses")] = exports;
}
