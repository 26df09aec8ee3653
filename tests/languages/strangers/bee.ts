// bee.js [NAME [PREFIX]] runs jobs with Bee-Queue.
import Queue from "bee-queue";
import { nodeFor } from "./node.js";

setTimeout(() => process.exit(1), 20_000);
const [name = "emails", prefix] = process.argv.slice(2);
const queue = new Queue<number>(name, { prefix, redis: await nodeFor(prefix ?? name) });
let left = 3;
queue.on("succeeded", () => {
  if (--left === 0) process.exit(0);
});
queue.on("error", () => process.exit(1));
queue.process(async (job: Queue.Job<number>) => job.data);
for (const number of [1, 2, 3]) await queue.createJob(number).save();
