// Takes one JSON command on each line of stdin, and answers each on a line of stdout that starts with "@".

module.exports = async (commands) => {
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
};
