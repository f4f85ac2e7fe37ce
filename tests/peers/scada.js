// A client that stands in for SCADA. It keeps one session, and names nodes in the namespace urn:softgauge.

const ua = require("node-opcua");

let client, session, namespace, heard;

async function connect({ url, folder, secure, user, password, retry, options }) {
  await disconnect();
  client = ua.OPCUAClient.create({
    clientCertificateManager: new ua.OPCUACertificateManager({ rootFolder: folder, automaticallyAcceptUnknownCertificate: true }),
    securityMode: secure ? ua.MessageSecurityMode.SignAndEncrypt : ua.MessageSecurityMode.None,
    securityPolicy: secure ? ua.SecurityPolicy.Basic256Sha256 : ua.SecurityPolicy.None,
    connectionStrategy: { maxRetry: retry ? -1 : 0, initialDelay: 200, maxDelay: 500 },
    ...options,
  });
  await client.connect(url);
  session = await client.createSession(user ? { type: ua.UserTokenType.UserName, userName: user, password } : undefined);
  namespace = (await session.readNamespaceArray()).indexOf("urn:softgauge");
}

async function disconnect() {
  await session?.close().catch(() => {});
  await client?.disconnect();
  client = session = undefined;
}

function id(name) {
  return `ns=${namespace};s=${name}`;
}

function plain({ value: { value }, statusCode, sourceTimestamp }) {
  return {
    value: ArrayBuffer.isView(value) ? [...value] : value instanceof Date ? value.getTime() : value,
    status: statusCode.name,
    time: sourceTimestamp?.getTime(),
  };
}

async function read({ names, indexRange }) {
  const samples = await session.read(names.map((name) => ({ nodeId: id(name), indexRange })));
  return Object.fromEntries(names.map((name, at) => [name, plain(samples[at])]));
}

async function write({ name, value }) {
  const sample = { value: { dataType: ua.DataType.Double, value } };
  return (await session.write({ nodeId: id(name), attributeId: ua.AttributeIds.Value, value: sample })).name;
}

async function children({ name }) {
  const { references } = await session.browse(name ? id(name) : "ObjectsFolder");
  return references.map((reference) => reference.browseName.name);
}

async function subscribe({ name, deadband, indexRange }) {
  heard = [];
  const subscription = await session.createSubscription2({ requestedPublishingInterval: 50, publishingEnabled: true });
  const filter = deadband && new ua.DataChangeFilter({ trigger: 1, deadbandType: ua.DeadbandType.Absolute, deadbandValue: deadband });
  const item = await subscription.monitor({ nodeId: id(name), indexRange }, { queueSize: 10, filter }, ua.TimestampsToReturn.Both);
  item.on("changed", (sample) => heard.push(plain(sample)));
}

module.exports = { connect, disconnect, read, write, children, subscribe, heard: () => heard };
