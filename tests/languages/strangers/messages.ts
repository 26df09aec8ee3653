// messages.js [NAMESPACE] passes a message with RSMQ.
import Rsmq from "rsmq";
import { nodeFor } from "./node.js";

const ns = process.argv[2] ?? "rsmq";
const rsmq = new Rsmq({ ...(await nodeFor(ns)), ns });
const qname = "orders";
await rsmq.createQueueAsync({ qname });
const id = await rsmq.sendMessageAsync({ qname, message: "one" });
const received = await rsmq.receiveMessageAsync({ qname });
await rsmq.deleteQueueAsync({ qname });
process.exit("id" in received && received.id === id ? 0 : 1);
