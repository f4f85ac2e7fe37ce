// Servers that stand in for a DCS. Each is known by its port, and has its tags in the namespace urn:plant.

const ua = require("node-opcua");

const plants = new Map();

function variant(type, value) {
  return { dataType: ua.DataType[type], value };
}

async function start({ port, folder, tags = {}, decoy, limit, secure, password, channelLifetime, capabilities, own, options }) {
  const trust = new ua.OPCUACertificateManager({ rootFolder: folder, automaticallyAcceptUnknownCertificate: false });
  const userTrust = new ua.OPCUACertificateManager({ rootFolder: `${folder}/users` });
  const limits = ["maxNodesPerRead", "maxNodesPerBrowse", "maxNodesPerWrite", "maxMonitoredItemsPerCall"];
  const server = new ua.OPCUAServer({
    port,
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    serverCertificateManager: trust,
    userCertificateManager: userTrust,
    securityModes: secure ? [ua.MessageSecurityMode.Sign, ua.MessageSecurityMode.SignAndEncrypt] : [ua.MessageSecurityMode.None],
    securityPolicies: secure ? [ua.SecurityPolicy.Basic256Sha256] : [ua.SecurityPolicy.None],
    allowAnonymous: !password,
    userManager: { isValidUser: (user, given) => user === "softgauge" && given === password },
    defaultSecureTokenLifetime: channelLifetime,
    maxConnectionsPerEndpoint: 200,
    ...options,
    serverCapabilities: {
      ...capabilities,
      maxSessions: 200,
      operationLimits: limit ? Object.fromEntries(limits.map((name) => [name, limit])) : {},
    },
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  if (decoy !== undefined) {
    const other = space.registerNamespace("urn:decoy");
    for (const name of Object.keys(tags)) {
      const node = other.addVariable({ browseName: name, nodeId: `s=${name}`, dataType: "Double" });
      node.setValueFromSource(variant("Double", decoy));
    }
  }
  const namespace = own ? space.getOwnNamespace() : space.registerNamespace("urn:plant");
  const area = namespace.addFolder(space.rootFolder.objects, { browseName: "Plant", nodeId: "s=Plant" });
  plants.set(port, { server, space, namespace, area, trust, userTrust, tags: new Map(), writes: [] });
  for (const [name, tag] of Object.entries(tags)) add({ port, name, ...tag });
  await server.start();
}

async function stop({ port }) {
  await plants.get(port).server.shutdown(0);
  plants.delete(port);
}

function add({ port, name, value, type = "Double", unit, range, description, history, page, paging, writable, ignores, count }) {
  const { space, namespace, area, tags, writes } = plants.get(port);
  const accessLevel = writable ? "CurrentRead | CurrentWrite" : "CurrentRead";
  const options = { componentOf: area, browseName: name, nodeId: `s=${name}`, dataType: type, description };
  const node = range
    ? namespace.addAnalogDataItem({
        ...options,
        engineeringUnits: ua.makeEUInformation("P1", unit, unit),
        engineeringUnitsRange: { low: range[0], high: range[1] },
      })
    : namespace.addVariable({ ...options, accessLevel, userAccessLevel: accessLevel });
  tags.set(name, { node, type });
  if (history) keepHistory(space, node, type, history, page, paging);
  node.setValueFromSource(variant(type, value));
  if (writable) {
    // Like a Siemens or Kepware server, it takes the value and nothing else.
    const write = node.writeValue.bind(node);
    node.writeValue = (context, sample, ...rest) => {
      if (sample.sourceTimestamp || sample.serverTimestamp) return rest.at(-1)(null, ua.StatusCodes.BadWriteNotSupported);
      writes.push([name, sample.value.value]);
      if (count) sample.value.value = count * Math.floor(sample.value.value / count); // as a scaling gateway does
      return ignores ? rest.at(-1)(null, ua.StatusCodes.Good) : write(context, sample, ...rest);
    };
  }
}

// Pages are followed properly, unless `paging` is "cut" (no continuation point) or "stuck" (the same page again).
function keepHistory(space, node, type, history, page, paging) {
  const samples = history.map(
    ([ago, value, status = "Good", slow]) =>
      new ua.DataValue({
        value: variant(type, value),
        statusCode: ua.StatusCodes[status],
        sourceTimestamp: new Date(Date.now() - ago - (slow ?? 0)),
        serverTimestamp: slow === undefined ? null : new Date(Date.now() - ago),
      }),
  );
  const filed = (sample) => sample.serverTimestamp ?? sample.sourceTimestamp;
  const historian = {
    push: async () => {},
    extractDataValues: ({ startTime, endTime }, most, reversed, flipped, done) =>
      done(null, samples.filter((sample) => filed(sample) >= startTime && filed(sample) <= endTime)),
  };
  space.installHistoricalDataNode(node, { historian });
  const read = node._historyRead.bind(node);
  node._historyRead = (context, details, range, encoding, continuation, done) => {
    details.numValuesPerNode = page ?? details.numValuesPerNode;
    read(context, details, range, encoding, paging === "stuck" ? {} : continuation, (error, result) => {
      if (paging === "cut") result.continuationPoint = null;
      done(error, result);
    });
  };
}

function set({ port, name, value, status = "Good", bits, ago = 0 }) {
  const { node, type } = plants.get(port).tags.get(name);
  const code = bits ? ua.StatusCode.makeStatusCode(status, bits) : ua.StatusCodes[status];
  node.setValueFromSource(variant(type, value), code, new Date(Date.now() - ago));
}

function health({ port, level = 255, state = "Running" }) {
  const { server, space } = plants.get(port);
  server.engine.setServerState(ua.ServerState[state]);
  space.findNode("i=2267").bindVariable({ get: () => new ua.Variant(variant("Byte", level)) }, true);
}

// Moves a tag about its value as a meter would, until it is told to hold.
function wander({ port, name, value, hold }) {
  const tag = plants.get(port).tags.get(name);
  clearInterval(tag.timer);
  const move = () => set({ port, name, value: value + 0.2 * Math.sin(Date.now() / 3000) + 0.05 * Math.random() });
  if (!hold) tag.timer = setInterval(() => (plants.get(port)?.tags.get(name) === tag ? move() : clearInterval(tag.timer)), 100);
}

function remove({ port, name }) {
  const { space, tags } = plants.get(port);
  space.deleteNode(tags.get(name).node);
  tags.delete(name);
}

function stallSubscriptions({ port }) {
  for (const session of Object.values(plants.get(port).server.engine._sessions)) {
    for (const subscription of session.publishEngine.subscriptions) subscription._stop_timer();
  }
}

async function trust({ port, file, user }) {
  const plant = plants.get(port);
  await (user ? plant.userTrust : plant.trust).trustCertificate(require("fs").readFileSync(file));
}

module.exports = {
  start,
  stop,
  add,
  set,
  health,
  wander,
  remove,
  trust,
  stallSubscriptions,
  sessions: ({ port }) => plants.get(port).server.currentSessionCount,
  writes: ({ port }) => plants.get(port).writes,
};
