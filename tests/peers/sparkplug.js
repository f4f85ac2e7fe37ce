// Eclipse Tahu's codec for Sparkplug B. Payloads come and go as hex.

const codec = require("sparkplug-payload").get("spBv1.0");

function plain(value) {
  if (value?.toNumber) return value.toNumber();
  if (Array.isArray(value)) return value.map(plain);
  if (value && typeof value === "object") return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each)]));
  return value;
}

require("./commands")({
  decode: ({ hex }) => plain(codec.decodePayload(Buffer.from(hex, "hex"))),
  encode: ({ payload }) => Buffer.from(codec.encodePayload(payload)).toString("hex"),
});
