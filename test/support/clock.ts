/** Variables under which evolve's clock is wrong by so many days. */
export function clockOffBy(days) {
  const now = `Real.now() + ${days * 86_400_000}`;
  const script = `const Real = Date; globalThis.Date = class extends Real {
    constructor(...given) { super(...(given.length ? given : [${now}])); }
    static now() { return ${now}; }
  };`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(script)}` };
}
