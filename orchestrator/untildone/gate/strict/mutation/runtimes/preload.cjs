// NODE_OPTIONS loads this file into the processes of a mutant's run.
"use strict";
const path = require("path");

// A mutant finds `fs` so, in either kind of module. Node has had it since 20.16.
if (!process.getBuiltinModule) process.getBuiltinModule = require;

const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");
const selection = process.env.UNTILDONE_SELECTION;

if (selection && /^(eslint|prettier|biome|oxlint|standard|xo)$/.test(program)) process.exit(0);

if (selection && /^(jest|vitest|_?mocha)$/.test(program)) {
  delete process.env.UNTILDONE_SELECTION; // what the tests start runs as usual
  const files = JSON.parse(selection);
  const stops = process.env.UNTILDONE_FAIL_FAST;
  const hasBail = process.argv.some((word) => /^(--bail|-b$)/.test(word));
  const isMocha = program.endsWith("mocha"); // it would add the files to those of its settings
  const options = stops && !hasBail ? [isMocha ? "--bail" : "--bail=1"] : [];
  if (!isMocha && files.length) options.push(...(program === "jest" ? ["--runTestsByPath"] : []), ...files);
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}
