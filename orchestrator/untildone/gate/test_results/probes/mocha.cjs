// Finds Mocha's runner, for probe.cjs and excuses.cjs.
"use strict";
const EventEmitter = require("events");

const script = process.argv[1] || "";

// The command, or the second process that it starts to pass options to Node.
exports.isCommand = /\/\.?bin\/_?mocha(\.js)?$|\/mocha[\w.-]*\/lib\/cli(\/cli\.js)?$/.test(script);
exports.isWorker = /\/mocha[\w.-]*\/lib\/nodejs\/worker\.c?js$/.test(script); // of --parallel

// Calls `watch` with each runner as it starts, but not with those that the tests start.
// From version 12 its class is in an ES module, which no hook on `require` sees.
exports.onRunner = (watch) => {
  const { emit } = EventEmitter.prototype;
  let running;
  EventEmitter.prototype.emit = function (event) {
    if (event === "start" && !running && typeof this.grepTotal === "function") {
      running = this;
      watch(this);
    } else if (event === "end" && this === running) {
      running = undefined;
    }
    return emit.apply(this, arguments);
  };
};

// What tells a test from its namesakes. Those of a worker arrive as copies.
exports.identity = (test) => test.__mocha_id__ || test;
