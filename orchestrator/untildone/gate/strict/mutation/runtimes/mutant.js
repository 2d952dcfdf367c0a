untildoneMutant().mark("loaded");
/* Goes at the end of a mutated file. It is a declaration, so the code above can call it at any time. */
/* istanbul ignore next */ /* v8 ignore start */ /* c8 ignore start */
function untildoneMutant() {
  if (untildoneMutant.made) return untildoneMutant.made;
  // The mutated file may have names of its own such as `process` or `Map`.
  const { process, Array, Date, Map, Object, Set, String } = globalThis;
  const MOST_FAULTS = 100000; // a loop that a fault keeps going then ends
  const DEPTH = 4;
  const marks = {};
  let faults = 0;

  // Leaves a mark, and returns whether that was possible.
  function mark(name) {
    if (marks[name] === undefined) {
      try {
        const fs = process.getBuiltinModule("fs");
        fs.closeSync(fs.openSync("SWITCH" + "/" + name, "a"));
        marks[name] = true;
      } catch (_) {
        marks[name] = false;
      }
    }
    return marks[name];
  }

  function acts() {
    if (++faults <= MOST_FAULTS) return mark("entered") && mark("reached");
    mark("spent");
    return false;
  }

  // Changes every letter and digit, but keeps the folder of a path and the host of a URL.
  function unlikeText(text) {
    const kept = /^(?:\w+:\/\/[^/\s]*)?(?:\S*\/(?=[^/\s]*$))?/.exec(text)[0];
    const next = (old) => ({ z: "a", Z: "A", 9: "1" })[old] || String.fromCharCode(old.charCodeAt(0) + 1);
    return kept + text.slice(kept.length).replace(/[a-z\d]/gi, next) + (kept.includes("://") ? "/x" : "x");
  }

  // Returns another value of the same type and shape, or the same one if none is known.
  function unlike(value, depth) {
    if (typeof value === "boolean") return !value;
    if (typeof value === "string") return unlikeText(value);
    if (typeof value === "number") return value + 1 > value ? value + 1 : 1;
    if (typeof value === "bigint") return ~value;
    if (!value || typeof value !== "object" || !depth) return value;
    const inner = (each) => unlike(each, depth - 1);
    if (Array.isArray(value)) return value.concat([value[value.length - 1]]).map(inner);
    if (value instanceof Set) return new Set(Array.from(value, inner)).add(null);
    if (value instanceof Map) return new Map(Array.from(value, (pair) => [pair[0], inner(pair[1])])).set(null, null);
    if (value instanceof Date) return new Date(value.getTime() + 90061001);
    const prototype = Object.getPrototypeOf(value);
    if (prototype && Object.getPrototypeOf(prototype)) return value; // an instance of a class
    const other = Object.create(prototype);
    const keys = Object.keys(value);
    keys.forEach((key) => (other[key] = inner(value[key])));
    return keys.some((key) => other[key] !== value[key]) ? other : value;
  }

  function wrong(value) {
    if (!acts() || value === undefined || value === null) return value;
    if (Object.prototype.toString.call(value) === "[object Promise]") return value.then(wrong);
    mark("changed");
    const other = unlike(value, DEPTH);
    return other === value ? undefined : other;
  }

  return (untildoneMutant.made = { mark, wrong, skips: () => acts() && mark("changed") });
}
