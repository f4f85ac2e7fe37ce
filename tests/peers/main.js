// Takes one JSON command on each line of stdin, and answers each on a line of stdout that starts with "@".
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

const commands = { ...require("./dcs"), ...require("./scada") };

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const { command, ...options } = JSON.parse(line);
    let answer;
    try {
      answer = { result: (await commands[command](options)) ?? null };
    } catch (error) {
      answer = { error: String(error.message) };
    }
    process.stdout.write(`\n@${JSON.stringify(answer)}\n`);
  }
  process.exit();
})();
