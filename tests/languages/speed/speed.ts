// Nanoseconds for a key with an 8-digit id: the median of 21 rounds, in turns.
import { UserName } from "../clients/keys.js";

const sink: string[] = [];

function round(key: (id: number) => string): number {
  const start = performance.now();
  for (let id = 10_000_000; id < 10_300_000; id++) sink[id & 7] = key(id);
  return (performance.now() - start) / 0.3;
}

const rounds = Array.from({ length: 21 }, () => [round(UserName.key), round((id) => `user:{${id}}:name`)]);
const [generated, unchecked] = [0, 1].map((side) => rounds.map((times) => times[side]).sort((a, b) => a - b)[10].toFixed(0));
console.log(`TypeScript: ${generated} ns, unchecked ${unchecked} ns`);
