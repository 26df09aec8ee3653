// with_ioredis.js PORT USER reads an item's card, ships an order, grabs a red packet and gets a refund.
import { Cluster } from "ioredis";
import { FlashSale, ItemCard, Order, Redpacket } from "./keys.js";

const redis = new Cluster([{ host: "127.0.0.1", port: Number(process.argv[2]) }]);
const user = Number(process.argv[3]);

const item = new ItemCard("tea");
const card = await redis.mget(item.keys().itemBase().itemPrice().toArray());

const order = new Order(user);
await redis.multi().set(order.orderStatus(), "shipped").rpush(order.orderAudit(), "shipped").exec();

const call = new Redpacket(888).grab(user, 5);
const won = await redis.evalsha(call.digest, call.keys.length, ...call.keys, ...call.args).catch((error: Error) => {
  if (!error.message.startsWith("NOSCRIPT")) throw error;
  return redis.eval(call.source, call.keys.length, ...call.keys, ...call.args);
});

const units = await new FlashSale("tea").refund(user, 600_001).invoke(
  (name, keys, args) => redis.fcall(name, keys.length, ...keys, ...args),
  (source) => Promise.all(redis.nodes("master").map((master) => master.function("LOAD", "REPLACE", source))),
);
console.log([...card, won, units].join(" "));
redis.disconnect();
