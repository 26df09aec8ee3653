// Frozen: this program must go on compiling and printing expected.txt. Never edit it.
import { KeyError, Keys, Name, Region, Search, Shop, TouchSource, User, bySlot, requireSameSlot, slot } from "./keys";

const print = (...parts: unknown[]) => console.log(parts.join(" "));
print(Name.key(2n ** 64n - 1n), Name.TTL_MS, slot(Name.key(2n ** 64n - 1n)));
const user = new User(7);
const keys = user.keys().name().string().keys_("a", 1).toArray();
requireSameSlot(keys);
print(...keys, user.slot());
print(...(Keys.parse(keys[2]) ?? []).slice(1), ...(Search.parse(Search.key("%3A", Region.UsEast)) ?? []));
print(Keys.scanPattern(), Shop.place("a*", false).scanPatterns()[0], Shop.place("a*", true).info());

const call = user.touch(TouchSource.String, [["a", 1], ["b", 2]], true, [0.1, -0.0, 3.0, 1e15, 1e16, 2e23, 0.0001, 0.00001234, 5e-324, 1.7976931348623157e308, -Infinity, NaN]);
print(call.digest, call.source.length);
print(...call.keys);
print(...call.args);
print(bySlot(["{a}1", "b", "{a}2"]).size, "slots");

function isRefused(call: () => unknown): boolean {
  try {
    call();
    return false;
  } catch (error) {
    return error instanceof KeyError;
  }
}
const numbers = [2 ** 53, 1.5, -1, NaN, 2n ** 64n, -1n, "7" as unknown as number].map((id) => () => Name.key(id));
const texts = [() => user.keys_("ééa", 1), () => user.keys_("\ud800", 1), () => Search.key("\udc00", Region.Eu), () => Search.key("a", "{" as Region)];
print([...numbers, ...texts].every(isRefused) ? "all refused" : "one was taken");
