// A Vitest reporter that only hands the Vitest instance to excuses.cjs.
export default class Excuses {
  onInit(vitest) {
    globalThis[Symbol.for("untildone.excuses")].inVitest(vitest);
  }
}
