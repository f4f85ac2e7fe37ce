// A broker that speaks only MQTT 3.1.1, on the port that is given.

import("aedes").then(async ({ Aedes }) => {
  const broker = await Aedes.createBroker();
  require("net").createServer(broker.handle).listen(Number(process.argv[2]), "127.0.0.1");
});
