// node-opcua takes seconds to load, so one process hosts every server and client of a test run.

const ahead = Number(process.argv[2] || 0);
if (ahead) {
  const now = () => Real.now() + ahead;
  const Real = Date;
  globalThis.Date = new Proxy(Real, {
    construct: (target, args) => (args.length ? new target(...args) : new target(now())),
    get: (target, key) => (key === "now" ? now : target[key]),
  });
}

require("./commands")({ ...require("./dcs"), ...require("./scada") });
